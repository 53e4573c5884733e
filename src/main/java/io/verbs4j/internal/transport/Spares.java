package io.verbs4j.internal.transport;

import io.verbs4j.BufferPool;
import io.verbs4j.RegisteredBuffer;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The pooled chunks that one direction of a busy connection reuses, all of one size. It never waits for the pool, nor
 * registers on the caller's thread: without a chunk, the connection carries on in small frames.
 */
final class Spares {
    private final BufferPool pool;
    private final ArrayDeque<Chunk> chunks = new ArrayDeque<>();
    private @Nullable CompletableFuture<RegisteredBuffer> pending;
    private int sizeClass;
    private boolean refused;
    private boolean gaveBack;

    Spares(BufferPool pool) {
        this.pool = pool;
    }

    /** Sets the size to keep. Class 0 keeps nothing. */
    void resize(int newClass) {
        if (newClass == sizeClass) {
            return;
        }
        sizeClass = newClass;
        gaveBack = true;
        while (!chunks.isEmpty()) {
            chunks.pop().buffer.close();
        }
        if (pending != null && !pending.cancel(false) && !pending.isCompletedExceptionally()) {
            pending.join().close();
        }
        pending = null;
    }

    /** Says whether that many chunks can be taken now, and asks the pool for more if not. */
    boolean has(int count) {
        while (chunks.size() < count) {
            if (sizeClass == 0 || refused) {
                return false;
            }
            pending = pending == null ? pool.allocateAsync(Frame.size(sizeClass)) : pending;
            if (!pending.isDone()) {
                return false;
            }
            refused = pending.isCompletedExceptionally();
            if (!refused) {
                chunks.push(new Chunk(pending.join(), 0, sizeClass));
            }
            pending = null;
        }
        return true;
    }

    Chunk take() {
        return chunks.pop();
    }

    void put(Chunk chunk) {
        if (chunk.sizeClass == sizeClass) {
            chunks.push(chunk);
        } else {
            chunk.buffer.close();
            gaveBack = true;
        }
    }

    /** Lets a refused allocation be tried again, and says whether the pool has had buffers back since the last call. */
    boolean review() {
        boolean result = gaveBack;
        gaveBack = false;
        refused = false;
        return result;
    }
}

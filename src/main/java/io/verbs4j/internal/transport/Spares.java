package io.verbs4j.internal.transport;

import io.verbs4j.RegisteredBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The pooled chunks that one direction of a busy connection reuses, all of one size. It never waits for the pool, nor
 * registers on the caller's thread: without a chunk, the connection carries on in small frames.
 */
final class Spares {
    private final Adapter adapter;
    private final ArrayDeque<Chunk> chunks = new ArrayDeque<>();
    private @Nullable CompletableFuture<List<RegisteredBuffer>> pending;
    private int sizeClass;

    /** Since the last {@link #review}: whether the pool has given nothing, and whether it has had buffers back. */
    private boolean refused;

    private boolean gaveBack;

    Spares(Adapter adapter) {
        this.adapter = adapter;
    }

    /** Sets the size to keep. Class 0 keeps nothing. */
    @SuppressWarnings("FutureReturnValueIgnored") // it cannot fail
    void resize(int newClass) {
        if (newClass == sizeClass) {
            return;
        }
        sizeClass = newClass;
        gaveBack = true;
        while (!chunks.isEmpty()) {
            chunks.pop().buffer.close();
        }
        if (pending != null) {
            // A slab may still be registered for these, even after the link has ended, so the trim must follow them.
            pending.thenAccept(adapter::giveBack);
            pending = null;
        }
    }

    /** Says whether that many chunks can be taken now, and asks the pool for more if not. */
    boolean has(int count) {
        return chunks.size() >= count || (sizeClass > 0 && !refused && refill(count));
    }

    private boolean refill(int count) {
        if (pending != null && pending.isDone()) {
            List<RegisteredBuffer> buffers = pending.join();
            pending = null;
            refused = buffers.isEmpty();
            buffers.forEach(buffer -> chunks.push(new Chunk(buffer, 0, sizeClass)));
        }
        if (pending == null && !refused && chunks.size() < count) {
            pending = adapter.allocateSoon(Frame.size(sizeClass), count - chunks.size());
        }
        return chunks.size() >= count;
    }

    /** Says whether it is set to a large size, or has had chunks that the pool may now unpin. */
    boolean isInUse() {
        return sizeClass > 0 || gaveBack;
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

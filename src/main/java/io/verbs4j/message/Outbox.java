package io.verbs4j.message;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a channel has yet to send, in order, and what the device still reads. Guarded by the link's lock. */
final class Outbox {
    private final Link link;
    private final ArrayDeque<Outgoing> waiting = new ArrayDeque<>();
    private final ArrayDeque<Outgoing> inFlight = new ArrayDeque<>();

    /** Whether the stream is to end behind what waits. */
    private boolean ending;

    private int futures;

    Outbox(Link link) {
        this.link = link;
    }

    boolean isEmpty() {
        return waiting.isEmpty() && inFlight.isEmpty();
    }

    boolean hasFutures() {
        return futures > 0;
    }

    /** Writes a whole message into the current frame, if it can do so at once. */
    boolean tryAppend(byte[] source, int offset, int length) {
        ByteBuffer frame = waiting.isEmpty() ? link.reserve(Integer.BYTES, Integer.BYTES + length) : null;
        if (frame == null || frame.remaining() < Integer.BYTES + length) {
            return false;
        }
        frame.putInt(length).put(source, offset, length);
        return true;
    }

    void add(Outgoing item) {
        futures += item.future == null ? 0 : 1;
        if (ending && !item.isOneSided()) {
            finish(item, link.whyNotWritable());
        } else {
            waiting.add(item);
        }
    }

    void end() {
        ending = true;
        if (waiting.isEmpty()) {
            link.shutdownOutput();
        }
    }

    /** Sends what credits allow, and finishes what the device is done with. */
    void advance(boolean flush) {
        if (isEmpty()) {
            return;
        }
        boolean mustFlush = flush || waiting.size() > 1;
        for (Outgoing item = waiting.peek(); item != null && pass(item); item = waiting.peek()) {
            waiting.remove();
        }
        if (mustFlush) {
            link.flush();
        }
        if (ending && waiting.isEmpty() && link.isWritable()) {
            link.shutdownOutput();
        }
        // After a failure the device may use the memory until the queue pair has gone.
        boolean released = link.resources().released().isDone();
        for (Outgoing item = inFlight.peek(); item != null; item = inFlight.peek()) {
            boolean complete = item.lastRequest <= link.completed() && item.failure == null;
            if (!complete && !released) {
                break;
            }
            finish(item, complete ? null : Objects.requireNonNullElseGet(item.failure, link::whyNotWritable));
            inFlight.remove();
        }
    }

    /** Gives the link what it takes of an item. Says whether the item waits no longer, being sent whole or failed. */
    private boolean pass(Outgoing item) {
        try {
            if (!item.advance(link)) {
                if (item.isOneSided() ? !link.hasEnded() : link.isWritable()) {
                    return false;
                }
                item.failure = link.whyNotWritable();
            }
        } catch (RuntimeException misuse) {
            item.failure = misuse;
            if (item.begun) {
                link.fail(new SocketException(link.resources() + " broke in mid-message: " + misuse.getMessage()));
            }
        }
        if (item.begun && item.lastRequest > 0) {
            inFlight.add(item);
        } else {
            finish(item, item.failure);
        }
        return true;
    }

    private void finish(Outgoing item, @Nullable Exception failure) {
        item.failure = failure;
        item.done = true;
        link.wake();
        CompletableFuture<Void> future = item.future;
        if (future != null) {
            CallbackThreads.executeUntilDone(() -> {
                if (failure == null) {
                    future.complete(null);
                } else {
                    future.completeExceptionally(failure);
                }
            });
            futures--;
        }
    }

    /** Takes back an item whose caller has stopped waiting. Half a message cannot be taken back, and breaks the link. */
    void withdraw(Outgoing item, IOException why) {
        if (item.begun) {
            link.fail(new SocketException(link.resources() + " broke in mid-message: " + why.getMessage()));
        }
        waiting.remove(item);
        inFlight.remove(item);
        advance(true);
    }
}

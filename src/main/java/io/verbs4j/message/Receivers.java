package io.verbs4j.message;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The futures that wait for a channel's next messages, in order. Guarded by the link's lock. */
final class Receivers {
    private final Link link;
    private final Inbox inbox;
    private final ArrayDeque<Receiver> waiting = new ArrayDeque<>();

    Receivers(Link link, Inbox inbox) {
        this.link = link;
        this.inbox = inbox;
    }

    boolean isEmpty() {
        return waiting.isEmpty();
    }

    CompletableFuture<@Nullable Message> add() {
        Receiver future = new Receiver();
        waiting.add(future);
        return future;
    }

    /** Completes those whose message, end or failure has come, and says whether any was told of a failure. */
    boolean serve(boolean closed) {
        boolean failed = false;
        while (!waiting.isEmpty()) {
            Receiver next = waiting.element();
            try {
                if (closed) {
                    throw new ClosedChannelException();
                }
                Message message = new Message();
                boolean found = inbox.take(message);
                if (!found && !inbox.isAtEnd()) {
                    break;
                }
                CallbackThreads.execute(() -> next.deliver(found ? message : null));
            } catch (IOException e) {
                failed = true;
                CallbackThreads.execute(() -> next.fail(e));
            }
            waiting.remove();
            link.wake();
        }
        return failed;
    }

    /** The future of a receive. A cancel or a timeout succeeds only while it has no message, so that none is lost. */
    private final class Receiver extends CompletableFuture<@Nullable Message> {
        void deliver(@Nullable Message message) {
            super.complete(message);
        }

        void fail(IOException cause) {
            super.completeExceptionally(cause);
        }

        private boolean withdraw() {
            link.lock.lock();
            try {
                link.wake();
                return waiting.remove(this);
            } finally {
                link.lock.unlock();
            }
        }

        @Override
        public boolean cancel(boolean mayInterruptIfRunning) {
            return withdraw() ? super.cancel(mayInterruptIfRunning) : isCancelled();
        }

        @Override
        public boolean complete(@Nullable Message value) {
            return withdraw() && super.complete(value);
        }

        @Override
        public boolean completeExceptionally(Throwable cause) {
            return withdraw() && super.completeExceptionally(cause);
        }
    }
}

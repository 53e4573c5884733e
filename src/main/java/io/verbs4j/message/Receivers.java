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

    /** Adds a future, and then runs a step that may serve it. If this throws, the future has taken no message. */
    CompletableFuture<@Nullable Message> add(Runnable step) {
        Receiver future = new Receiver();
        waiting.add(future);
        try {
            step.run();
        } catch (Error e) {
            waiting.remove(future);
            if (!future.found) {
                throw e;
            }
            // Nobody else has the future yet, so this runs no code of the application.
            future.deliver();
        }
        return future;
    }

    /** Completes those whose message, end or failure has come, and says whether any was told of a failure. */
    boolean serve(boolean closed) {
        boolean failed = false;
        while (!waiting.isEmpty() && waiting.element().decide(closed)) {
            CallbackThreads.executeUntilDone(waiting.element()::deliver);
            failed |= waiting.remove().failure != null;
            link.wake();
        }
        return failed;
    }

    /** The future of a receive. A cancel or a timeout succeeds only while it has no message, so that none is lost. */
    private final class Receiver extends CompletableFuture<@Nullable Message> {
        private final Message message = new Message();
        private boolean found;
        private @Nullable IOException failure;

        /** Says whether there is an outcome. It keeps that, since a shortage of memory may put off the delivery. */
        boolean decide(boolean closed) {
            if (found || failure != null) {
                return true;
            }
            try {
                if (closed) {
                    throw new ClosedChannelException();
                }
                found = inbox.take(message);
                return found || inbox.isAtEnd();
            } catch (IOException e) {
                failure = e;
                return true;
            }
        }

        void deliver() {
            if (failure == null) {
                super.complete(found ? message : null);
            } else {
                super.completeExceptionally(failure);
            }
        }

        private boolean withdraw() {
            link.lock.lock();
            try {
                link.wake();
                return !found && waiting.remove(this);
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

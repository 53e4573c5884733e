package io.verbs4j.message;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.transport.Failures;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The waiting behind a {@link MessageChannel}. A blocked caller drives the link itself. A thread of the library does so for
 * futures, and when no caller has been there for a while. Thread-safe.
 */
final class Session {
    static final long FOREVER = Long.MAX_VALUE / 2;

    /** A call that spins, or keeps finding work, reads the clock only this often. */
    private static final int STEPS_PER_LOOK = 4;

    private static final int POLLS_PER_STEP = 128;

    private static final long NOT_STARTED = 0;

    private final Link link;
    private final ReentrantLock lock;
    private final Inbox inbox;
    private final Outbox outbox;
    private final long spinNanos;
    private final long closeNanos;
    private final Receivers receivers;

    /** Kept for the next blocking send, which then allocates nothing. */
    private @Nullable Outgoing spare;

    private int readers;

    /** Whether the application has used the channel since the last {@link #drive}. */
    private boolean called;

    private boolean sentAny;
    private boolean failureReported;
    private volatile boolean closed;

    @SuppressWarnings("FutureReturnValueIgnored") // it only wakes
    Session(Link link, MessageOptions options) {
        this.link = link;
        lock = link.lock;
        inbox = new Inbox(link, options.settings.maxMessage());
        outbox = new Outbox(link);
        receivers = new Receivers(link, inbox);
        spinNanos = options.spinNanos;
        closeNanos = options.settings.peerTimeout().toNanos();
        Runnable drive = this::drive;
        link.setOwner(() -> CallbackThreads.execute(drive));
        link.resources().released().thenRun(drive);
    }

    /** Does, on a thread of the library, what no caller is there to do. */
    private void drive() {
        lock.lock();
        try {
            link.poll();
            advance();
            link.wake();
            boolean unattended = !called && !link.hasSleepers();
            called = false;
            if (unattended) {
                link.flush();
                link.absorb();
            }
            if (unattended || outbox.hasFutures() || !receivers.isEmpty()) {
                link.watch();
            }
        } finally {
            lock.unlock();
        }
    }

    private void advance() {
        outbox.advance(true);
        if (!receivers.isEmpty()) {
            called = true;
            failureReported |= receivers.serve(closed);
        }
    }

    boolean isOpen() {
        return !closed;
    }

    private void checkOpen() throws ClosedChannelException {
        called = true;
        if (closed) {
            throw new ClosedChannelException();
        }
    }

    /**
     * One step of a blocking call: polls, and then spins or sleeps.
     *
     * @param start what the last step returned, which is when the call began to wait
     */
    private long pause(int step, long start, long timeout, String doing) throws IOException {
        boolean look = step == STEPS_PER_LOOK - 1;
        boolean spin = spinNanos > 0 && timeout > 0 && !look;
        boolean changed = spin ? link.spin(POLLS_PER_STEP) : link.poll();
        if (changed) {
            advance();
        }
        if (spin || (changed && !look)) {
            return start;
        }
        long now = System.nanoTime();
        long began = start == NOT_STARTED ? now : start;
        if (Thread.currentThread().isInterrupted()) {
            throw Failures.interrupted(doing);
        }
        if (now - began >= timeout) {
            throw new SocketTimeoutException(
                    "timed out after " + TimeUnit.NANOSECONDS.toMillis(timeout) + " ms while " + doing);
        }
        if (readers == 0 && receivers.isEmpty()) {
            link.absorb();
        }
        if (!changed && now - began >= spinNanos) {
            try {
                link.await(timeout - (now - began));
            } catch (InterruptedException e) {
                throw Failures.interrupted(doing);
            } finally {
                advance();
            }
        }
        return began;
    }

    /** Sends from an array, which needs no bookkeeping if the message fits the current frame. */
    void send(byte[] source, int offset, int length, boolean flush, long timeout) throws IOException {
        lock.lock();
        try {
            checkOpen();
            sentAny = true;
            if (!outbox.tryAppend(source, offset, length)) {
                finish(item().of(source, offset, length), flush, timeout);
            } else if (flush) {
                link.flush();
            }
        } finally {
            lock.unlock();
        }
    }

    void send(ByteBuffer source) throws IOException {
        lock.lock();
        try {
            checkOpen();
            finish(item().of(source), true, FOREVER);
            source.position(source.limit());
        } finally {
            lock.unlock();
        }
    }

    void send(RegisteredBuffer source, long offset, long length) throws IOException {
        lock.lock();
        try {
            checkOpen();
            finish(item().of(source, offset, length), true, FOREVER);
        } finally {
            lock.unlock();
        }
    }

    void perform(Outgoing item) throws IOException {
        lock.lock();
        try {
            checkOpen();
            finish(item, true, FOREVER);
        } finally {
            lock.unlock();
        }
    }

    private Outgoing item() {
        Outgoing item = spare;
        spare = null;
        return item == null ? new Outgoing() : item;
    }

    /** Queues an item, and waits until it is done. */
    private void finish(Outgoing item, boolean flush, long timeout) throws IOException {
        sentAny = true;
        outbox.add(item);
        outbox.advance(flush);
        try {
            long start = NOT_STARTED;
            for (int step = 0; !item.done; step = (step + 1) % STEPS_PER_LOOK) {
                start = pause(step, start, timeout, "sending");
            }
        } catch (InterruptedIOException e) {
            if (!item.done) {
                failureReported |= item.begun;
                outbox.withdraw(item, e);
                throw e;
            }
        }
        Exception failure = item.failure;
        item.reset();
        spare = item;
        if (failure instanceof IOException broken) {
            failureReported = true;
            throw broken;
        }
        if (failure instanceof RuntimeException misuse) {
            throw misuse;
        }
    }

    CompletableFuture<Void> start(Outgoing item) {
        CompletableFuture<Void> future = item.newFuture();
        lock.lock();
        try {
            if (closed) {
                return CompletableFuture.failedFuture(new ClosedChannelException());
            }
            outbox.add(item);
            outbox.advance(true);
            if (outbox.hasFutures()) {
                link.watch();
            }
            sentAny = true;
            return future;
        } finally {
            lock.unlock();
        }
    }

    void flush() throws IOException {
        lock.lock();
        try {
            checkOpen();
            link.flush();
            if (link.failure() != null) {
                failureReported = true;
                throw link.whyNotWritable();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Returns 1 with a message, -1 at the end of the stream, or 0 if it was not to wait. */
    int receive(Message into, boolean wait, long timeout) throws IOException {
        into.clear();
        lock.lock();
        readers++;
        try {
            link.flush();
            long start = NOT_STARTED;
            for (int step = 0; ; step = (step + 1) % STEPS_PER_LOOK) {
                checkOpen();
                if (receivers.isEmpty() && inbox.take(into)) {
                    return 1;
                }
                if (inbox.isAtEnd()) {
                    return -1;
                }
                if (wait) {
                    start = pause(step, start, timeout, "waiting for a message");
                } else if (step == 0 && link.poll()) {
                    advance();
                } else {
                    return 0;
                }
            }
        } catch (SocketException | ProtocolException e) {
            failureReported = true;
            throw e;
        } finally {
            readers--;
            lock.unlock();
        }
    }

    CompletableFuture<@Nullable Message> receiveAsync() {
        lock.lock();
        try {
            return receivers.add(() -> {
                link.flush();
                link.poll();
                advance();
                if (!receivers.isEmpty()) {
                    link.watch();
                }
            });
        } finally {
            lock.unlock();
        }
    }

    /** Reads at least one byte into a buffer that has room, or returns -1. */
    int read(ByteBuffer target, long timeout) throws IOException {
        lock.lock();
        readers++;
        try {
            link.flush();
            long start = NOT_STARTED;
            for (int step = 0; ; step = (step + 1) % STEPS_PER_LOOK) {
                checkOpen();
                int count = inbox.read(target);
                if (count > 0) {
                    return count;
                }
                if (inbox.isAtEnd()) {
                    return -1;
                }
                start = pause(step, start, timeout, "reading");
            }
        } catch (SocketException | ProtocolException e) {
            failureReported = true;
            throw e;
        } finally {
            readers--;
            lock.unlock();
        }
    }

    void shutdownOutput() throws IOException {
        lock.lock();
        try {
            checkOpen();
            outbox.end();
            link.watch();
        } finally {
            lock.unlock();
        }
    }

    void close() throws IOException {
        lock.lock();
        boolean first = !closed;
        try {
            if (!first) {
                return;
            }
            closed = true;
            inbox.close();
            advance();
            link.wake();
            drain();
        } finally {
            if (first) {
                link.close();
            }
            lock.unlock();
        }
        try {
            link.resources().finished().get();
        } catch (InterruptedException e) {
            // The link finishes by itself. If it has broken already, that is still reported.
            Thread.currentThread().interrupt();
        } catch (ExecutionException impossible) {
            throw new AssertionError(impossible);
        }
        if (link.failure() != null && sentAny && !failureReported) {
            throw new SocketException(
                    "what was sent may be lost: " + link.failure().getMessage());
        }
    }

    /** Waits for the sends that had been started. It drops what arrives, so that two ends which both close get through. */
    private void drain() {
        try {
            long start = NOT_STARTED;
            for (int step = 0; !outbox.isEmpty(); step = (step + 1) % STEPS_PER_LOOK) {
                link.discardInput();
                start = pause(step, start, closeNanos, "closing");
            }
        } catch (IOException e) {
            link.fail(new SocketException(link.resources() + " was cut off: " + e.getMessage()));
            advance();
        }
    }
}

package io.verbs4j.netty;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.transport.Link;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Finishes the close of a channel away from its event loop, as a kernel does for a socket: it sends the last bytes, and then
 * closes the link. The JVM's exit waits a little for the closes that are under way.
 */
final class Closing {
    private static final Duration EXIT_WAIT = Duration.ofSeconds(2);

    /** The class's monitor guards these two. */
    private static int unfinished;

    private static @Nullable Thread exitHook;

    private final Link link;
    private final ByteBuffer last;

    /** Completes when the link has been closed, and fails if the peer has not taken the last bytes in time. */
    private final CompletableFuture<Void> sent = new CompletableFuture<>();

    private boolean closed;

    private Closing(Link link, ByteBuffer last) {
        this.link = link;
        this.last = last;
    }

    /** Takes over a link. If {@code last} is null, the connection is reset. */
    @SuppressWarnings("FutureReturnValueIgnored") // it cannot fail
    static void start(Link link, @Nullable ByteBuffer last, Duration timeout) {
        begun();
        link.resources().finished().thenRun(Closing::finished);
        Closing closing = new Closing(link, last == null ? ByteBuffer.allocate(0) : last);
        link.lock.lock();
        try {
            link.setOwner(() -> CallbackThreads.execute(closing::advance));
            if (last == null) {
                link.fail(new SocketException(link.resources() + " was reset"));
            }
            closing.advance();
        } finally {
            link.lock.unlock();
        }
        closing.sent.orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS).exceptionally(late -> {
            CallbackThreads.execute(closing::advance);
            return null;
        });
    }

    /** Sends what the link has room for, and ends the stream behind the last byte. Says whether nothing is left to do. */
    static boolean send(Link link, ByteBuffer last) {
        link.lock.lock();
        try {
            LinkWriter.copy(link, last);
            if (last.hasRemaining() && link.isWritable()) {
                return false;
            }
            link.shutdownOutput();
            return true;
        } finally {
            link.lock.unlock();
        }
    }

    private void advance() {
        link.lock.lock();
        try {
            if (closed) {
                return;
            }
            link.poll();
            link.discardInput();
            LinkWriter.copy(link, last);
            if (last.hasRemaining() && sent.isCompletedExceptionally()) {
                link.fail(new SocketException(link.resources() + " was closed, and its peer did not read the rest"));
            }
            closed = !last.hasRemaining() || !link.isWritable();
            if (closed) {
                link.close();
                sent.complete(null);
            } else {
                link.watch();
            }
        } finally {
            link.lock.unlock();
        }
    }

    private static synchronized void begun() {
        if (unfinished++ == 0) {
            try {
                Thread hook = Threads.daemon(Closing::awaitAll, "verbs4j-exit-channels");
                Runtime.getRuntime().addShutdownHook(hook);
                exitHook = hook;
            } catch (IllegalStateException exiting) {
                // The release at exit still waits for what has been posted.
            }
        }
    }

    private static synchronized void finished() {
        if (--unfinished == 0 && exitHook != null) {
            Closing.class.notifyAll();
            try {
                Runtime.getRuntime().removeShutdownHook(exitHook);
            } catch (IllegalStateException exiting) {
                // The hook is running, and ends now.
            }
            exitHook = null;
        }
    }

    private static synchronized void awaitAll() {
        long end = Deadline.after(EXIT_WAIT);
        try {
            while (unfinished > 0 && Deadline.nanosLeft(end) > 0) {
                TimeUnit.NANOSECONDS.timedWait(Closing.class, Deadline.nanosLeft(end));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

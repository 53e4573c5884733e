package io.verbs4j.internal.os;

import io.verbs4j.internal.base.Threads;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;

/**
 * A system call that can block for minutes, run on a thread of its own so that it can be cut short. Linux only.
 *
 * <p>Only a signal ends such a call. The JDK wakes threads that block in its own channels with one whose handler does
 * nothing, so this sends the same signal, and installs no handler.
 */
public final class BlockingCall {
    private static final int SIGACTION_ROOM = 256;
    private static final int SIG_IGN = 1;

    private final IntSupplier call;
    private final Runnable whenDone;
    private long thread;
    private boolean done;
    private int errno = Errno.EINTR;

    /**
     * Prepares a call.
     *
     * @param call returns 0 or an error number
     * @param whenDone must be quick; it does not run once {@link #cancel} has returned
     */
    public BlockingCall(IntSupplier call, Runnable whenDone) {
        this.call = call;
        this.whenDone = whenDone;
    }

    public void start() {
        Threads.daemon(this::run, "verbs4j-connect").start();
    }

    private void run() {
        int result = Errno.ENOMEM;
        try {
            if (begin()) {
                result = call.getAsInt();
            }
        } catch (OutOfMemoryError shortage) {
            // It is reported as ENOMEM.
        } finally {
            finish(result);
        }
    }

    private synchronized boolean begin() {
        thread = Libc.LIBRARY.callLong("pthread_self");
        return !done;
    }

    private synchronized void finish(int result) {
        if (!done) {
            errno = result;
            done = true;
            whenDone.run();
        }
    }

    public synchronized boolean isDone() {
        return done;
    }

    /** Returns 0 or the error number, which is EINTR for a call that was cut short or never began. */
    public synchronized int errno() {
        return errno;
    }

    /** Returns once the call has ended, or can no longer begin. */
    public void cancel() {
        // A signal that arrives just before the call blocks is lost, so this keeps sending.
        while (!signal()) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
        }
    }

    private synchronized boolean signal() {
        done |= thread == 0;
        if (!done) {
            int signal = wakeSignal();
            if (signal != 0) {
                Libc.LIBRARY.callInt("pthread_kill", thread, signal);
            }
        }
        return done;
    }

    /** Returns the JDK's signal, or 0 if it has no handler, since it would then end the process. */
    private static int wakeSignal() {
        try (FileChannel any = FileChannel.open(Path.of("/dev/null"))) {
            any.position(); // The JDK installs the handler at the first use of a channel.
        } catch (IOException e) {
            // It may be installed all the same.
        }
        int signal = Libc.LIBRARY.callInt("__libc_current_sigrtmax") - 2;
        ByteBuffer action = ByteBuffer.allocate(SIGACTION_ROOM).order(ByteOrder.nativeOrder());
        boolean known = Libc.LIBRARY.callInt("sigaction", signal, 0L, action.array()) == 0;
        return known && Long.compareUnsigned(action.getLong(0), SIG_IGN) > 0 ? signal : 0;
    }
}

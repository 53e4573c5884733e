package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.os.WindowsKernel;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Finds the path record that an endpoint needs before it connects. {@code winverbs.dll} cannot, so this asks the
 * address translation driver; the stand-in for tests has no driver, and exports a function in its place.
 */
final class PathRecords {
    private static final String DRIVER = "\\\\.\\ibat";
    private static final String STAND_IN = "WvStandInResolvePath";
    private static final int RESOLVE_PATH = 0x00222018; // not from C
    private static final int VERSION = 6; // not from C
    private static final int RECORD_SIZE = 64; // C: sizeof(IBAT_PATH)
    private static final int THREADS = 4; // not from C

    /** The driver's answer while the peer's neighbour (ARP) entry is incomplete. */
    private static final int NOT_YET = 121; // C: ERROR_SEM_TIMEOUT

    private static final long RETRY_NANOS = 20_000_000;

    /** The driver may wait for the network, which no caller may do under a device's lock. Idle threads end. */
    private static final ThreadPoolExecutor LOOK_UPS = new ThreadPoolExecutor(
            THREADS,
            THREADS,
            1,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            task -> Threads.daemon(task, "verbs4j-paths"));

    static {
        LOOK_UPS.allowCoreThreadTimeOut(true);
    }

    private PathRecords() {}

    /** The future fails with an {@link RdmaException}. The look-up goes on until it has an answer or is cancelled. */
    static CompletableFuture<byte[]> find(InetSocketAddress source, InetSocketAddress target) {
        CompletableFuture<byte[]> path = new CompletableFuture<>();
        LOOK_UPS.execute(() -> attempt(source, target, path));
        return path;
    }

    /** Another attempt goes to the back of the queue, so that silent hosts do not hold up the others. */
    private static void attempt(InetSocketAddress source, InetSocketAddress target, CompletableFuture<byte[]> path) {
        try {
            if (!path.isDone() && !resolve(source, target, path)) {
                LockSupport.parkNanos(RETRY_NANOS);
                LOOK_UPS.execute(() -> attempt(source, target, path));
            }
        } catch (RdmaException e) {
            path.completeExceptionally(e);
        } catch (RuntimeException | Error e) {
            path.completeExceptionally(new RdmaException(Reason.OTHER, "the path look-up failed", e));
        }
    }

    /** Completes the future, or returns false if it is too early to tell. */
    private static boolean resolve(InetSocketAddress source, InetSocketAddress target, CompletableFuture<byte[]> path) {
        byte[] input = Com.struct(Integer.BYTES + 2 * SocketAddresses.SIZE)
                .putInt(VERSION)
                .put(WvEndpoints.encode(source))
                .put(WvEndpoints.encode(target))
                .array();
        byte[] record = new byte[RECORD_SIZE];
        SharedLibrary library = WvProvider.INSTANCE.library();
        int error = library.has(STAND_IN)
                ? library.callInt(STAND_IN, input, record)
                : WindowsKernel.control(DRIVER, RESOLVE_PATH, input, record);
        if (error == NOT_YET) {
            return false;
        }
        if (error != 0) {
            throw new RdmaException(
                    Reason.UNREACHABLE,
                    "the path look-up failed for " + SocketAddresses.text(target) + " with Windows error " + error
                            + ". There is no RDMA route to that address, or the driver " + DRIVER + " is not running");
        }
        path.complete(record);
        return true;
    }
}

package io.verbs4j.internal.winverbs;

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

/**
 * Finds the path record that an endpoint needs before it connects. {@code winverbs.dll} cannot, so this asks the
 * address translation driver; the stand-in for tests has no driver, and exports a function in its place.
 */
final class PathRecords {
    private static final String DRIVER = "\\\\.\\ibat";
    private static final String STAND_IN = "WvStandInResolvePath";
    private static final int RESOLVE_PATH = 0x00222018;
    private static final int VERSION = 6;
    private static final int RECORD_SIZE = 64;
    private static final int THREADS = 4;

    /** The driver may wait for the network, which no caller may do under a device's lock. Idle threads end. */
    private static final ThreadPoolExecutor LOOK_UPS =
            new ThreadPoolExecutor(THREADS, THREADS, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), task -> {
                Thread thread = new Thread(null, task, "verbs4j-paths", 0, false);
                thread.setDaemon(true);
                return thread;
            });

    static {
        LOOK_UPS.allowCoreThreadTimeOut(true);
    }

    private PathRecords() {}

    /** The future fails with an {@link RdmaException}. */
    static CompletableFuture<byte[]> find(InetSocketAddress source, InetSocketAddress target) {
        return CompletableFuture.supplyAsync(() -> resolve(source, target), LOOK_UPS);
    }

    private static byte[] resolve(InetSocketAddress source, InetSocketAddress target) {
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
        if (error != 0) {
            throw new RdmaException(
                    Reason.UNREACHABLE,
                    "the path look-up failed for " + SocketAddresses.text(target) + " with 0x"
                            + Integer.toHexString(error) + ". There is no RDMA route to that address, or the driver "
                            + DRIVER + " is not running");
        }
        return record;
    }
}

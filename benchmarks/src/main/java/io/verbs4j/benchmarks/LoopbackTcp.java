package io.verbs4j.benchmarks;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** A ping-pong between two threads over loopback TCP. Both spin, as the RDMA ends do, which is TCP at its fastest. */
final class LoopbackTcp {
    private static final int BYTES = 8;
    private static final int WARM_UP = 30_000;
    private static final int ROUND_TRIPS = 100_000;

    private LoopbackTcp() {}

    /** Returns half the mean round trip, in microseconds. */
    static double latency() throws IOException, InterruptedException, ExecutionException {
        try (ServerSocketChannel listener =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                SocketChannel client = SocketChannel.open(listener.getLocalAddress());
                SocketChannel server = listener.accept()) {
            FutureTask<Long> echo = new FutureTask<>(() -> play(server, false));
            new Thread(echo).start();
            long nanos = play(client, true);
            echo.get();
            return nanos / 2e3 / ROUND_TRIPS;
        }
    }

    private static long play(SocketChannel channel, boolean leads) throws IOException {
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
        ByteBuffer message = ByteBuffer.allocateDirect(BYTES);
        long start = 0;
        for (int turn = -WARM_UP; turn < ROUND_TRIPS; turn++) {
            start = turn == 0 ? System.nanoTime() : start;
            move(channel, message, leads);
            move(channel, message, !leads);
        }
        return System.nanoTime() - start;
    }

    private static void move(SocketChannel channel, ByteBuffer message, boolean out) throws IOException {
        for (message.clear(); message.hasRemaining(); ) {
            if ((out ? channel.write(message) : channel.read(message)) < 0) {
                throw new EOFException("the other end has gone");
            }
        }
    }
}

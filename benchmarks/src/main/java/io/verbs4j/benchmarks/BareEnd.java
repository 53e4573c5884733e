package io.verbs4j.benchmarks;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.model.Access;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.RemoteBuffer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.function.IntConsumer;

/**
 * One end of the C tools' loops on a {@link BareQueue}. Its parent carries its lines to the other end. It takes the device,
 * the GID's index, "server" or "client", "send", "write" or "read", the size, and the number of messages. The client's last
 * line is the nanoseconds for each.
 */
public final class BareEnd {
    private static final int SEND_DEPTH = 128;
    private static final int RECEIVE_DEPTH = 500;

    /** perftest signals one small request in a hundred, and each large one. */
    private static final int MODERATION = 100;

    private static final int LARGEST_MODERATED = 8192;

    /** A run is this many calls, so that the loop is compiled as a method during the warm-up. */
    private static final int CALLS = 100;

    private final BufferedReader peer = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

    /** For a ping-pong, the completions that must come before the next send. For a stream, the requests in flight. */
    private int awaited;

    private BareEnd() {}

    public static void main(String[] arguments) throws IOException {
        try (Device device = Rdma.open(arguments[0])) {
            new BareEnd()
                    .run(
                            device,
                            Integer.parseInt(arguments[1]),
                            arguments[2].equals("client"),
                            arguments[3],
                            Integer.parseInt(arguments[4]),
                            Integer.parseInt(arguments[5]));
        }
    }

    private byte[] exchange(byte[] ours) throws IOException {
        System.out.println(HexFormat.of().formatHex(ours));
        return HexFormat.of().parseHex(peer.readLine());
    }

    private void run(Device device, int gidIndex, boolean client, String operation, int size, int messages)
            throws IOException {
        ProtectionDomain domain = device.newProtectionDomain();
        QueuePair pair = domain.queuePair(device.newCompletionQueue(SEND_DEPTH + RECEIVE_DEPTH))
                .sendDepth(SEND_DEPTH)
                .receiveDepth(RECEIVE_DEPTH)
                .gidIndex(gidIndex)
                .build();
        MemoryRegion region = domain.allocate(size, Access.REMOTE_READ, Access.REMOTE_WRITE);
        pair.connect(Endpoint.fromBytes(exchange(pair.endpoint().toBytes())));
        RemoteBuffer remote =
                RemoteBuffer.fromBytes(exchange(region.buffer().remote().toBytes()));
        int opcode = operation.equals("send") ? Abi.SEND : operation.equals("read") ? Abi.READ : Abi.WRITE;
        BareQueue queue = new BareQueue(pair, region, remote, opcode, 0, size);
        IntConsumer loop;
        if (opcode == Abi.SEND) {
            for (int posted = 0; posted < RECEIVE_DEPTH - 1; posted++) {
                queue.postReceive();
            }
            awaited = client ? 0 : 1;
            loop = turns -> pingPong(queue, turns);
        } else {
            loop = count -> stream(queue, client ? count : 0, size > LARGEST_MODERATED ? 1 : MODERATION);
        }
        exchange(new byte[1]);
        time(loop, messages);
        long nanos = time(loop, messages);
        exchange(new byte[1]);
        System.out.println((double) nanos / messages);
    }

    private static long time(IntConsumer loop, int messages) {
        long start = System.nanoTime();
        for (int call = 0; call < CALLS; call++) {
            loop.accept(messages / CALLS);
        }
        return System.nanoTime() - start;
    }

    private void pingPong(BareQueue queue, int turns) {
        for (int turn = 0; turn < turns; turn++) {
            while (awaited > 0) {
                awaited -= queue.poll();
            }
            queue.post(1);
            queue.postReceive();
            awaited += 2;
        }
    }

    private void stream(BareQueue queue, int count, int moderation) {
        for (int posted = 0; posted < count || awaited > 0; ) {
            while (posted < count && awaited < SEND_DEPTH) {
                queue.signalLast(++posted % moderation == 0);
                queue.post(1);
                awaited++;
            }
            awaited -= moderation * queue.poll();
        }
    }
}

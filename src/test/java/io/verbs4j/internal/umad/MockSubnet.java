package io.verbs4j.internal.umad;

import io.verbs4j.model.Gid;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * A port as the kernel's ib_umad presents it, with an administrator behind it. The offsets are written out here, so that
 * they do not follow a mistake in the binding.
 */
final class MockSubnet implements MadPort {
    static final Gid GID =
            Gid.of(ByteBuffer.allocate(16).putLong(0xfe80L << 48).putLong(7).array());

    /** The manager's LID that each request went to. */
    final List<Integer> addressed = new CopyOnWriteArrayList<>();

    final CountDownLatch asked = new CountDownLatch(1);

    /** What happens to the next requests, in place of a good answer. */
    final Deque<Function<ByteBuffer, List<Arrival>>> script = new ArrayDeque<>();

    /** What the next looks at the port find. The last one stays. */
    final Deque<LocalPort> states = new ArrayDeque<>(List.of(managedBy(1)));

    volatile boolean silent;
    int releases;
    int nodeCount = 3;

    private final Deque<Arrival> waiting = new ArrayDeque<>();

    static LocalPort managedBy(int lid) {
        return new LocalPort(lid == 0 ? 2 : 4, 2, GID, lid, 0, 0);
    }

    static Arrival answer(ByteBuffer request, int status, int recordSize, byte[] data) {
        return new Mad(
                ByteBuffer.allocate(56 + data.length)
                        .put(request.array(), 0, 56)
                        .put(data)
                        .put(3, (byte) (request.get(3) | 0x80))
                        .putShort(4, (short) status)
                        .putShort(44, (short) (recordSize / 8))
                        .array(),
                false);
    }

    static Arrival refusal(ByteBuffer request, int status) {
        return answer(request, status, 0, new byte[0]);
    }

    /** The kernel hands back the first 24 bytes of a request that timed out. */
    static Arrival handedBack(ByteBuffer request) {
        return new Mad(Arrays.copyOf(request.array(), 24), true);
    }

    /** Nodes have the even LIDs, and also answer to the odd one above, as with an LMC of 1. */
    static byte[] node(int lid) {
        return ByteBuffer.allocate(112)
                .putShort(0, (short) lid)
                .put(6, (byte) 1)
                .put(7, (byte) 254)
                .putLong(16, -lid)
                .putLong(24, lid)
                .putShort(34, (short) 0xcf08)
                .putInt(40, 0xfe0002c9)
                .put(44, ("nöde " + lid).getBytes(StandardCharsets.UTF_8))
                .array();
    }

    byte[] nodeTable() {
        ByteBuffer table = ByteBuffer.allocate(112 * nodeCount);
        IntStream.range(0, nodeCount).forEach(i -> table.put(node(2 * (nodeCount - i))));
        return table.array();
    }

    Arrival goodAnswer(ByteBuffer request) {
        int lid = request.getChar(56);
        ByteBuffer record = ByteBuffer.allocate(200);
        switch (request.getChar(16)) {
            case 0x11 -> {
                if (request.get(3) == 0x12) {
                    return answer(request, 0, 112, nodeTable());
                }
                if (lid < 2 || lid / 2 > nodeCount) {
                    return refusal(request, 0x300);
                }
                record.put(node(lid & ~1));
            }
            case 0x14 -> record.putShort(10, (short) (2 * nodeCount + 1));
            case 0x18 ->
                record.putShort(0, (short) lid).putLong(4, 99).putInt(20, -1).put(24, (byte) 0xf3);
            default ->
                record.put(request.array(), 56, 64)
                        .putInt(44, 0xfabcdef2)
                        .put(48, (byte) 0xc1)
                        .putShort(50, (short) 0x8001)
                        .putShort(52, (short) 0xfff5)
                        .put(54, new byte[] {(byte) 0x84, (byte) 0x90, (byte) 0x92});
        }
        return answer(request, 0, 24, record.array());
    }

    @Override
    public String device() {
        return "mock0";
    }

    @Override
    public int number() {
        return 1;
    }

    @Override
    public LocalPort state() {
        return states.size() > 1 ? states.remove() : states.element();
    }

    @Override
    public void send(byte[] request, LocalPort from, int timeoutMillis) {
        addressed.add(from.managerLid());
        ByteBuffer sent = ByteBuffer.wrap(request.clone()).putInt(8, 0x5eed);
        if (!silent) {
            waiting.addAll(
                    script.isEmpty()
                            ? List.of(goodAnswer(sent))
                            : script.remove().apply(sent));
        }
        asked.countDown();
    }

    @Override
    public Arrival receive(int room) {
        Arrival first = waiting.peek();
        if (first instanceof Mad mad) {
            return mad.bytes().length > room ? new TooLong(mad.bytes().length) : waiting.remove();
        }
        return first == null ? new Nothing() : first;
    }

    @Override
    public void release() {
        releases++;
        waiting.clear();
    }

    @Override
    public String toString() {
        return "mock0 port 1";
    }
}

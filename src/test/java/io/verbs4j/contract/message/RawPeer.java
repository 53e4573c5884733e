package io.verbs4j.contract.message;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.MessageRig;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** A client that writes the wire format by hand, and so can break it. It posts its first twelve receives, and no more. */
final class RawPeer implements AutoCloseable {
    /** Version 1, messages, a window of 8, size class 7, 64 MiB and 45 seconds. */
    static final String HELLO = "56344a4d" + "01" + "01" + "08" + "07" + "00000004" + "c8af0000";

    private static final int FRAME = 2560;
    private static final int RECEIVES = 12;

    private final CompletionQueue completions;
    private final QueuePair queuePair;
    private final MemoryRegion region;
    private final InetSocketAddress server;
    private int sent;

    RawPeer(MessageRig rig) {
        server = rig.server.localAddress();
        completions = rig.device.newCompletionQueue(128);
        queuePair = rig.domain.queuePair(completions).build();
        region = rig.domain.allocate(2 * RECEIVES * FRAME, Access.LOCAL_WRITE);
        for (int at = 0; at < RECEIVES; at++) {
            queuePair.receives().receive(at, region.buffer(), (long) at * FRAME, FRAME);
        }
        queuePair.receives().submit();
    }

    Connection connect(String hello) throws InterruptedException {
        return queuePair.connect(
                server, ConnectionRig.PATIENT.withPrivateData(HexFormat.of().parseHex(hello)));
    }

    void send(String frame) {
        byte[] bytes = HexFormat.of().parseHex(frame);
        long offset = (long) (RECEIVES + sent++) * FRAME;
        region.buffer().putBytes(offset, bytes);
        queuePair.sends().send(-1, region.buffer(), offset, bytes.length);
        queuePair.sends().submit();
    }

    String receive() throws InterruptedException {
        List<String> frames = new ArrayList<>();
        CompletionHandler handler = CompletionHandler.throwing(done -> {
            if (done.token() >= 0) {
                frames.add(
                        HexFormat.of().formatHex(region.buffer().getBytes(done.token() * FRAME, (int) done.length())));
            }
        });
        while (frames.isEmpty()) {
            assertThat(completions.poll(handler, 1, PATIENCE)).isOne();
        }
        return frames.get(0);
    }

    @Override
    public void close() {
        queuePair.close();
        region.close();
        try {
            completions.close();
        } catch (RdmaException lostSend) {
            // The server may have dropped this peer before its last frame.
        }
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Finds a port's MTU. WinVerbs reports the adapter's maximum as the active one, whatever the network carries. */
final class WvMtu {
    private WvMtu() {}

    /** Returns what a standard Ethernet frame holds, or what every InfiniBand switch of these adapters' time carries. */
    static int assume(boolean ethernet, int maxMtu) {
        return Math.min(maxMtu, ethernet ? 1024 : 2048);
    }

    /** On RoCE the driver lowers a path's MTU to the interface's. So this points a queue pair at its own port, and asks. */
    static int measure(Com device, WvQueries queries, int port, GidEntry own, int maxMtu) {
        String subject = "the MTU of " + queries + " port " + port;
        List<Com> made = new ArrayList<>(3);
        try {
            made.add(device.create(Method.CREATE_DOMAIN, subject));
            made.add(device.create(Method.CREATE_COMPLETION_QUEUE, subject, (Object) new long[] {2}));
            long queue = made.get(1).pointer();
            ByteBuffer sizes = WvQueuePair.creation(queue, queue, QueuePairType.RC, 1, 1);
            made.add(made.get(0).create(Method.CREATE_CONNECTED_PAIR, subject, (Object) sizes.array()));
            Com pair = made.get(2);
            ByteBuffer struct = Com.struct(WvAttributes.SIZE);
            for (QueuePairAttributes change : List.of(
                    QueuePairAttributes.of(QueuePairState.INIT).with(QueuePairAttribute.PORT, port),
                    QueuePairAttributes.of(QueuePairState.RTR)
                            .with(
                                    QueuePairAttribute.PATH,
                                    AddressVector.builder(port)
                                            .global(own.gid(), own.index())
                                            .build())
                            .with(QueuePairAttribute.MTU, maxMtu))) {
                WvAttributes.encode(change, struct, queries);
                pair.call(Method.MODIFY_PAIR, subject, struct.array(), WvAttributes.options(change), 0L);
            }
            pair.call(Method.QUERY_PAIR, subject, (Object) struct.array());
            return struct.getInt(WvAttributes.MTU);
        } finally {
            made.forEach(Com::release);
        }
    }
}

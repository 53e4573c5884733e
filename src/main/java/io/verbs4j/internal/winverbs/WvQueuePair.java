package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** An {@code IWVConnectQueuePair} or {@code IWVDatagramQueuePair}. */
final class WvQueuePair implements NativeQueuePair {
    private static final int CREATE_SIZE = 96;
    private static final AtomicLong TAGS = new AtomicLong();

    private final WvDevice device;
    private final Com pair;
    private final QueuePairShape shape;
    private final long tag;
    private final int number;

    /** Every change so far: the target state, not the options, decides which fields {@code Modify} reads. */
    private byte[] changes = new byte[WvAttributes.SIZE];

    private boolean isReset = true;

    /** A query always gives 0 for it. */
    private @Nullable Integer rnrTimer;

    private WvQueuePair(WvDevice device, Com pair, QueuePairShape shape, long tag) {
        this.device = device;
        this.pair = pair;
        this.shape = shape;
        this.tag = tag;
        number = Integer.reverseBytes(queryStruct().getInt(WvAttributes.NUMBER));
    }

    static WvQueuePair create(WvDomain domain, QueuePairShape shape) {
        NativeSharedQueue shared = shape.sharedQueue();
        long tag = TAGS.incrementAndGet();
        // WV_QP_CREATE, field by field. The two read depths are set by Modify.
        ByteBuffer attributes = Com.struct(CREATE_SIZE)
                .putLong(shape.sendCompletions().handle())
                .putLong(shape.receiveCompletions().handle())
                .putLong(shared == null ? 0 : shared.handle())
                .putLong(tag)
                .putLong(shape.sendDepth())
                .putLong(shape.sendSegments())
                .putLong(shape.receiveDepth())
                .putLong(shape.receiveSegments())
                .putLong(shape.maxInline())
                .putLong(0)
                .putLong(0)
                .putInt(
                        switch (shape.type()) {
                            case RC -> 0;
                            case UC -> 1;
                            case UD -> 3;
                        });
        Method method = shape.type() == QueuePairType.UD ? Method.CREATE_DATAGRAM_PAIR : Method.CREATE_CONNECTED_PAIR;
        Com pair = domain.domain().create(method, shape.describe(domain.device().name), (Object) attributes.array());
        try {
            return new WvQueuePair(domain.device(), pair, shape, tag);
        } catch (RuntimeException | Error e) {
            pair.release();
            throw e;
        }
    }

    @Override
    public long handle() {
        return pair.pointer;
    }

    @Override
    public QueuePairShape shape() {
        return shape;
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public long tag() {
        return tag;
    }

    @Override
    public SendChain newSendChain() {
        return new WvSendChain(pair.address(Method.POST_SEND), pair.pointer, shape.sendDepth(), shape.sendSegments());
    }

    @Override
    public ReceiveChain newReceiveChain() {
        return new WvReceiveChain(
                pair.address(Method.POST_RECEIVE), pair.pointer, shape.receiveDepth(), shape.receiveSegments());
    }

    @Override
    public void modify(QueuePairAttributes change) {
        QueuePairState state = change.get(QueuePairAttribute.STATE).orElseThrow();
        if (state == QueuePairState.SQD && change.attributes().size() > 1) {
            throw new RdmaException(Reason.UNSUPPORTED, "WinVerbs takes no attribute with the state SQD: " + change);
        }
        // The adapter lets a queue pair leave RESET only for INIT.
        if (state == QueuePairState.RESET && isReset) {
            return;
        }
        ByteBuffer struct = Com.struct(WvAttributes.SIZE).put(changes);
        WvAttributes.encode(change, struct, device.queries);
        pair.call(Method.MODIFY_PAIR, this + " " + change, struct.array(), WvAttributes.options(change), 0L);
        isReset = state == QueuePairState.RESET;
        changes = isReset ? new byte[WvAttributes.SIZE] : struct.array();
        rnrTimer = isReset ? null : change.get(QueuePairAttribute.RNR_TIMER).orElse(rnrTimer);
    }

    private ByteBuffer queryStruct() {
        ByteBuffer struct = Com.struct(WvAttributes.SIZE);
        pair.call(Method.QUERY_PAIR, toString(), (Object) struct.array());
        return struct;
    }

    @Override
    public QueuePairAttributes query() {
        QueuePairAttributes found = WvAttributes.decode(queryStruct(), device.queries);
        return rnrTimer == null ? found : found.with(QueuePairAttribute.RNR_TIMER, rnrTimer);
    }

    @Override
    public void attach(Gid group, int lid) {
        pair.call(Method.ATTACH, this + ", group " + group, group.toBytes(), Short.reverseBytes((short) lid), 0L);
    }

    @Override
    public void detach(Gid group, int lid) {
        pair.call(Method.DETACH, this + ", group " + group, group.toBytes(), Short.reverseBytes((short) lid), 0L);
    }

    @Override
    public void destroy() {
        pair.release();
    }

    @Override
    public String toString() {
        return "queue pair " + number + " on " + device.name;
    }
}

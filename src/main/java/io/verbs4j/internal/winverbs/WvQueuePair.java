package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComReceiveChain;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** An {@code IWVConnectQueuePair} or {@code IWVDatagramQueuePair}. */
final class WvQueuePair implements NativeQueuePair {
    private static final int CREATE_SIZE = 96; // C: sizeof(WV_QP_CREATE)
    private static final int SEND_QUEUE = 0; // C: WV_QP_CREATE.pSendCq
    private static final int RECEIVE_QUEUE = 8; // C: WV_QP_CREATE.pReceiveCq
    private static final int SHARED_QUEUE = 16; // C: WV_QP_CREATE.pSharedReceiveQueue
    private static final int CONTEXT = 24; // C: WV_QP_CREATE.Context
    private static final int SEND_DEPTH = 32; // C: WV_QP_CREATE.SendDepth
    private static final int SEND_SEGMENTS = 40; // C: WV_QP_CREATE.SendSge
    private static final int RECEIVE_DEPTH = 48; // C: WV_QP_CREATE.ReceiveDepth
    private static final int RECEIVE_SEGMENTS = 56; // C: WV_QP_CREATE.ReceiveSge
    private static final int INLINE = 64; // C: WV_QP_CREATE.MaxInlineSend
    private static final int TYPE = 88; // C: WV_QP_CREATE.QpType
    private static final int RC = 0; // C: WvQpTypeRc
    private static final int UC = 1; // C: WvQpTypeUc
    private static final int UD = 3; // C: WvQpTypeUd
    private static final int GRANTED_INLINE = 64; // C: WV_QP_ATTRIBUTES.MaxInlineSend
    private static final AtomicLong TAGS = new AtomicLong();

    private final WvDevice device;
    private final Com pair;
    private final QueuePairShape shape;
    private final long tag;
    private final int number;

    /** Every change so far: the target state, not the options, decides which fields {@code Modify} reads. */
    private byte[] changes = new byte[WvAttributes.SIZE];

    private boolean isReset = true;
    private @Nullable WvSendChain sends;
    private @Nullable ComReceiveChain receives;

    /** A query always gives 0 for it. */
    private @Nullable Integer rnrTimer;

    private WvQueuePair(WvDevice device, Com pair, QueuePairShape shape, long tag) {
        this.device = device;
        this.pair = pair;
        this.tag = tag;
        ByteBuffer granted = queryStruct();
        number = Integer.reverseBytes(granted.getInt(WvAttributes.NUMBER));
        this.shape = shape.withMaxInline(granted.getInt(GRANTED_INLINE));
    }

    static WvQueuePair create(WvDomain domain, QueuePairShape shape) {
        NativeSharedQueue shared = shape.sharedQueue();
        long tag = TAGS.incrementAndGet();
        ByteBuffer attributes = creation(
                        shape.sendCompletions().handle(),
                        shape.receiveCompletions().handle(),
                        shape.type(),
                        shape.sendDepth(),
                        shape.receiveDepth())
                .putLong(SHARED_QUEUE, shared == null ? 0 : shared.handle())
                .putLong(CONTEXT, tag)
                .putLong(SEND_SEGMENTS, shape.sendSegments())
                .putLong(RECEIVE_SEGMENTS, shape.receiveSegments())
                .putLong(INLINE, shape.maxInline());
        Method method = shape.type() == QueuePairType.UD ? Method.CREATE_DATAGRAM_PAIR : Method.CREATE_CONNECTED_PAIR;
        return domain.domain()
                .create(method, shape.describe(domain.device().name), (Object) attributes.array())
                .into(pair -> new WvQueuePair(domain.device(), pair, shape, tag));
    }

    /** Returns a {@code WV_QP_CREATE} with one segment a request. The read depths are set by {@code Modify}. */
    static ByteBuffer creation(long sendQueue, long receiveQueue, QueuePairType type, int sendDepth, int receiveDepth) {
        return Com.struct(CREATE_SIZE)
                .putLong(SEND_QUEUE, sendQueue)
                .putLong(RECEIVE_QUEUE, receiveQueue)
                .putLong(SEND_DEPTH, sendDepth)
                .putLong(SEND_SEGMENTS, 1)
                .putLong(RECEIVE_DEPTH, receiveDepth)
                .putLong(RECEIVE_SEGMENTS, 1)
                .putInt(
                        TYPE,
                        switch (type) {
                            case RC -> RC;
                            case UC -> UC;
                            case UD -> UD;
                        });
    }

    @Override
    public long handle() {
        return pair.pointer();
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
        sends = new WvSendChain(
                pair.address(Method.POST_SEND), pair.pointer(), shape.sendDepth(), shape.sendSegments());
        return sends;
    }

    @Override
    public ReceiveChain newReceiveChain() {
        receives = new ComReceiveChain(
                pair.address(Method.POST_RECEIVE),
                pair.pointer(),
                shape.receiveDepth(),
                shape.receiveSegments(),
                WvStatus::receiveFailure);
        return receives;
    }

    @Override
    public void modify(QueuePairAttributes change) {
        QueuePairState state = change.get(QueuePairAttribute.STATE).orElseThrow();
        checkPossible(state, change);
        ByteBuffer struct = Com.struct(WvAttributes.SIZE).put(changes);
        WvAttributes.encode(change, struct, device.queries);
        pair.call(Method.MODIFY_PAIR, this + " " + change, struct.array(), WvAttributes.options(change), 0L);
        isReset = state == QueuePairState.RESET;
        changes = isReset ? new byte[WvAttributes.SIZE] : struct.array();
        rnrTimer = isReset ? null : change.get(QueuePairAttribute.RNR_TIMER).orElse(rnrTimer);
    }

    /** Refuses the changes that the library or its drivers would get wrong. */
    private void checkPossible(QueuePairState target, QueuePairAttributes change) {
        if (target == QueuePairState.INIT
                && isReset
                && ((sends != null && sends.used) || (receives != null && receives.wasUsed()))) {
            // A reset does not rewind the library's rings, so the adapter would carry out old requests.
            throw unsupported("use it again after RESET, since it has had requests. " + device.name + " lacks "
                    + Capability.QUEUE_PAIR_REUSE + "; build a new one");
        }
        if (target == QueuePairState.SQD) {
            throw unsupported("pause it in SQD, since no way leads back to RTS. Wait for the completions instead");
        }
        if (target == QueuePairState.RTS && shape.type() != QueuePairType.RC && state() == QueuePairState.SQE) {
            throw unsupported("take it from SQE back to RTS. Build a new one");
        }
        checkSameAsPrimary(change, QueuePairAttribute.ALTERNATE_ACK_TIMEOUT, QueuePairAttribute.ACK_TIMEOUT);
        checkSameAsPrimary(
                change, QueuePairAttribute.ALTERNATE_PARTITION_KEY_INDEX, QueuePairAttribute.PARTITION_KEY_INDEX);
    }

    private void checkSameAsPrimary(
            QueuePairAttributes change, QueuePairAttribute<Integer> alternate, QueuePairAttribute<Integer> primary) {
        Optional<Integer> wanted = change.get(alternate);
        if (wanted.isPresent() && !wanted.equals(change.get(primary).or(() -> query().get(primary)))) {
            throw unsupported("set " + alternate + " to another value than " + primary + ". Leave it out");
        }
    }

    private RdmaException unsupported(String what) {
        return new RdmaException(Reason.UNSUPPORTED, "for " + this + ", WinVerbs cannot " + what);
    }

    @Override
    public QueuePairState state() {
        return WvAttributes.state(queryStruct());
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

package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.ComReceiveChain;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.ReceiveChain;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * An {@code IND2QueuePair}, which has no number, state or attributes of its own.
 *
 * <p>A queue pair must be as before when a connect is refused, but some providers flush it then, for good. So its receives
 * are held back until the peer has answered, and the next attempt gets a new native queue pair.
 */
final class NdQueuePair implements NativeQueuePair {
    private static final AtomicLong TAGS = new AtomicLong();

    private final NdDevice device;
    private final QueuePairShape shape;
    private final long tag = TAGS.incrementAndGet();
    private final NdSendChain sends;
    private final @Nullable ComReceiveChain receives;
    private Com pair;

    /** Whether the native queue pair has been given to a connector. */
    private boolean used;

    /** Whether the native queue pair gets the receives, and so can no longer be replaced. */
    private boolean committed;

    private volatile boolean failed;

    /** The latest connection to have this queue pair. */
    volatile @Nullable NdConnection connection;

    NdQueuePair(NdDevice device, QueuePairShape shape) {
        this.device = device;
        this.shape = shape;
        sends = new NdSendChain(shape.sendDepth(), shape.sendSegments());
        receives = shape.sharedQueue() == null
                ? ComReceiveChain.holding(shape.receiveDepth(), shape.receiveSegments(), NdStatus::receiveFailure)
                : null;
        pair = create();
    }

    /** The receive side comes first in each pair of arguments. */
    private Com create() {
        NativeSharedQueue shared = shape.sharedQueue();
        String subject = shape.describe(device.name);
        byte[] id = InterfaceId.QUEUE_PAIR.bytes();
        long receiveQueue = shape.receiveCompletions().handle();
        long sendQueue = shape.sendCompletions().handle();
        Com created = shared != null
                ? device.adapter.create(
                        Method.CREATE_SHARING_PAIR,
                        subject,
                        id,
                        receiveQueue,
                        sendQueue,
                        shared.handle(),
                        tag,
                        shape.sendDepth(),
                        shape.sendSegments(),
                        shape.maxInline())
                : device.adapter.create(
                        Method.CREATE_PAIR,
                        subject,
                        id,
                        receiveQueue,
                        sendQueue,
                        tag,
                        shape.receiveDepth(),
                        shape.sendDepth(),
                        shape.receiveSegments(),
                        shape.sendSegments(),
                        shape.maxInline());
        return created.into(unused -> {
            sends.postTo(created);
            return created;
        });
    }

    /** Readies a native queue pair that no connector has spoiled, and gives it to a connection. */
    void giveTo(NdConnection user) {
        if (used && !committed) {
            Com spent = pair;
            pair = create();
            spent.release();
        }
        used = true;
        connection = user;
    }

    /** Hands the receives to the native queue pair, before a peer may send. */
    void commit() {
        if (!committed && receives != null) {
            committed = true;
            receives.postTo(pair.address(Method.RECEIVE), pair.pointer());
        }
    }

    boolean isCommitted() {
        return committed;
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
        return 0;
    }

    @Override
    public long tag() {
        return tag;
    }

    @Override
    public SendChain newSendChain() {
        return sends;
    }

    @Override
    public ReceiveChain newReceiveChain() {
        return Objects.requireNonNull(receives);
    }

    @Override
    public void prepare(QueuePairAttributes init) {}

    @Override
    public void fail() {
        failed = true;
        try {
            commit();
        } finally {
            pair.call(Method.FLUSH, device.name);
        }
    }

    @Override
    public QueuePairState state() {
        NdConnection user = connection;
        if (failed) {
            return QueuePairState.ERROR;
        }
        return user != null && user.canSend() ? QueuePairState.RTS : QueuePairState.INIT;
    }

    @Override
    public void modify(QueuePairAttributes attributes) {
        throw new AssertionError("no device here has the capability to connect by endpoint");
    }

    @Override
    public QueuePairAttributes query() {
        throw new AssertionError("no device here has the capability to connect by endpoint");
    }

    @Override
    public void attach(Gid group, int lid) {
        throw new AssertionError("no device here has the capability for multicast");
    }

    @Override
    public void detach(Gid group, int lid) {
        throw new AssertionError("no device here has the capability for multicast");
    }

    @Override
    public void destroy() {
        pair.release();
        if (receives != null) {
            receives.dropHeld();
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.internal.spi.NativeLookup;
import io.verbs4j.model.Capability;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * A UD queue pair that is published at an IP address, in librdmacm's UDP port space. The library answers each
 * {@linkplain #lookUp lookup} of that address with the queue pair's number. Nothing is connected: a peer that has had
 * its answer can go on sending after this is closed. It belongs to its queue pair. Thread-safe.
 *
 * <p>{@link #publish} and {@link #lookUp} need {@link Capability#DATAGRAMS_BY_ADDRESS}, and a queue pair that has
 * {@link #QUEUE_KEY}.
 */
public final class DatagramService extends Resource {
    /** The Q_Key of the port space ({@code RDMA_UDP_QKEY}), for {@link QueuePairBuilder#queueKey}. */
    public static final int QUEUE_KEY = 0x01234567;

    private static final int LONGEST_STEP_MILLIS = 60_000;

    private final NativeListener listener;

    private DatagramService(QueuePair queuePair, NativeListener listener) {
        super(queuePair.context, Kind.LISTENER);
        this.listener = listener;
        dependOn(queuePair);
    }

    /**
     * Publishes a queue pair ({@code rdma_listen}, {@code rdma_accept}). Port 0 takes a free port. A wildcard stands for
     * the addresses of the queue pair's port, and takes the port number on every device.
     */
    public static DatagramService publish(QueuePair queuePair, InetSocketAddress address) {
        check(queuePair, address);
        return queuePair.control(() -> {
            NativeListener listener =
                    queuePair.context.device.answerLookups(address, queuePair.port(), queuePair.number());
            try {
                return new DatagramService(queuePair, listener);
            } catch (RuntimeException | Error e) {
                destroy(listener);
                throw e;
            }
        });
    }

    /**
     * Finds the queue pair that is published at an address ({@code rdma_connect}), and returns the handle with which
     * one of ours sends to it. The caller closes the handle.
     *
     * @throws RdmaException if the address cannot be reached, nothing is published there, the time runs out, or the
     *     queue pair is closed meanwhile
     */
    public static AddressHandle lookUp(QueuePair from, InetSocketAddress address, Duration timeout)
            throws InterruptedException {
        check(from, address);
        if (address.getAddress().isAnyLocalAddress() || address.getPort() == 0) {
            throw new IllegalArgumentException("a lookup needs a host and a port, not " + address);
        }
        TimeLimit limit = TimeLimit.startingNow(timeout);
        int stepMillis = Math.max(1, Math.min(LONGEST_STEP_MILLIS, Deadline.millisLeft(limit.deadline())));
        Context context = from.context;
        NativeLookup.Answer answer;
        try (NativeLookup lookup = limit.control(
                from,
                () -> context.device.lookUp(
                        address, context.activePort(from.port()).number(), stepMillis))) {
            // A sleep parks a virtual thread and ends on an interrupt, which a wait on the descriptor would not.
            while ((answer = lookup.advance()) == null) {
                if (!from.isOpen()) {
                    throw from.endedException();
                }
                if (Deadline.nanosLeft(limit.deadline()) <= 0) {
                    throw new RdmaException(
                            RdmaException.Reason.TIMED_OUT,
                            "the lookup of " + address + " had no answer within " + limit
                                    + ". Check that the peer is up");
                }
                Thread.sleep(1);
            }
        }
        NativeLookup.Answer found = answer;
        return limit.control(
                from, () -> from.domain().newAddressHandle(found.path(), found.queuePairNumber(), found.queueKey()));
    }

    private static void check(QueuePair queuePair, InetSocketAddress address) {
        queuePair.context.require(Capability.DATAGRAMS_BY_ADDRESS);
        queuePair.checkOpen();
        if (queuePair.type() != QueuePairType.UD
                || queuePair.settings().get(QueuePairAttribute.QUEUE_KEY).orElse(0) != QUEUE_KEY) {
            throw new IllegalArgumentException(queuePair
                    + " cannot use the UDP port space; build it with type(UD) and queueKey(DatagramService.QUEUE_KEY)");
        }
        if (address.isUnresolved()) {
            throw new IllegalArgumentException("the host of " + address + " is unresolved");
        }
    }

    /** Returns the address, with the port that it got. */
    public InetSocketAddress localAddress() {
        return listener.address();
    }

    @Override
    void release(Ending why) {
        destroyOnce(listener);
    }

    @Override
    public String toString() {
        return "datagram service at " + localAddress() + " on " + context.info.name();
    }
}

package io.verbs4j;

import io.verbs4j.internal.rules.QueuePairSettings;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.Tuning;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairType;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Builds {@link QueuePair}s. The defaults suit most programs. It can be used again, and is not thread-safe.
 *
 * <p>A setting that you choose applies however the queue pair connects, or the connect or accept fails and names it.
 * {@link QueuePair#settings()} gives what is in effect.
 */
public final class QueuePairBuilder {
    private static final int DEFAULT_READ_DEPTH = 16;
    private static final int MAX_INLINE = QueuePairShape.MOST_INLINE;

    private final ProtectionDomain domain;
    private final Context context;
    private final CompletionQueue sendCompletions;
    private @Nullable CompletionQueue receiveCompletions;
    private @Nullable SharedReceiveQueue sharedQueue;
    private QueuePairType type = QueuePairType.RC;
    private int sendDepth = 64;
    private int receiveDepth = 64;
    private int sendSegments = 1;
    private int receiveSegments = 1;
    private int maxInline;
    private boolean atomicWrites;
    private @Nullable Integer gidIndex;
    private @Nullable Integer serviceLevel;
    private @Nullable Integer trafficClass;
    private QueuePairAttributes tuning = QueuePairAttributes.empty();
    private @Nullable Integer port;

    QueuePairBuilder(ProtectionDomain domain, CompletionQueue completions) {
        this.domain = domain;
        context = domain.context;
        sendCompletions = Objects.requireNonNull(completions);
    }

    /** Sets the transport; RC by default. */
    public QueuePairBuilder type(QueuePairType type) {
        this.type = Objects.requireNonNull(type);
        return this;
    }

    /** Sets how many requests the send queue can have outstanding; 64 by default. */
    public QueuePairBuilder sendDepth(int depth) {
        sendDepth = depth;
        return this;
    }

    /** Sets how many receives can be outstanding; 64 by default. */
    public QueuePairBuilder receiveDepth(int depth) {
        receiveDepth = depth;
        return this;
    }

    /** Sets how many segments a request of the send queue can have; 1 by default. */
    public QueuePairBuilder sendSegments(int segments) {
        sendSegments = segments;
        return this;
    }

    /** Sets how many segments a receive can have; 1 by default. */
    public QueuePairBuilder receiveSegments(int segments) {
        receiveSegments = segments;
        return this;
    }

    /**
     * Asks for room for inline data; 0 by default. A device may refuse, or grant more or less: see
     * {@link QueuePair#maxInline()}.
     */
    public QueuePairBuilder maxInline(int bytes) {
        if (bytes < 0 || bytes > MAX_INLINE) {
            throw new IllegalArgumentException("maxInline must be from 0 to " + MAX_INLINE + ", not " + bytes);
        }
        maxInline = bytes;
        return this;
    }

    /**
     * Lets an RC queue pair post {@linkplain SendQueue#atomicWrite atomic writes} ({@code ibv_create_qp_ex}). It needs
     * {@link Capability#ATOMIC_WRITE}. The peer's device needs that too, but its queue pair needs no setting.
     */
    public QueuePairBuilder atomicWrites() {
        atomicWrites = true;
        return this;
    }

    /** Makes receives complete on another queue than sends. */
    public QueuePairBuilder receiveCompletions(CompletionQueue completions) {
        receiveCompletions = Objects.requireNonNull(completions);
        return this;
    }

    /** Takes receives from a shared queue. They complete on that queue's completion queue. */
    public QueuePairBuilder sharedReceiveQueue(SharedReceiveQueue queue) {
        sharedQueue = Objects.requireNonNull(queue);
        return this;
    }

    /** Sets the port, from 1; by default the first that is active. */
    public QueuePairBuilder port(int number) {
        port = number;
        return this;
    }

    /**
     * Sets the local GID by the index that it has at {@link #build()}; the queue pair follows it if it moves. The
     * default is {@link PortInfo#preferredGid()}, or for a peer of the other IP version the best of that version.
     */
    public QueuePairBuilder gidIndex(int index) {
        gidIndex = index;
        return this;
    }

    /** Sets the service level of the paths that the queue pair works out; 0 by default. */
    public QueuePairBuilder serviceLevel(int level) {
        serviceLevel = AddressVector.builder(1).serviceLevel(level).build().serviceLevel();
        return this;
    }

    /** Sets the traffic class of the paths that the queue pair works out; 0 by default. */
    public QueuePairBuilder trafficClass(int value) {
        trafficClass = AddressVector.builder(1).trafficClass(value).build().trafficClass();
        return this;
    }

    /** Lowers the MTU, in bytes; by default it is the port's. A connection by address cannot lower it. */
    public QueuePairBuilder mtu(int bytes) {
        return tune(QueuePairAttribute.MTU, bytes);
    }

    /** Sets what the peer may do through this queue pair; by default all that the regions themselves allow. */
    public QueuePairBuilder remoteAccess(Access... access) {
        return tune(QueuePairAttribute.ACCESS, Set.copyOf(List.of(access)));
    }

    /** Sets how many of our reads and atomics can be under way; 16 by default, or the device's limit if lower. */
    public QueuePairBuilder initiatorDepth(int depth) {
        return tune(QueuePairAttribute.INITIATOR_DEPTH, depth);
    }

    /** Sets how many of the peer's reads and atomics can be under way; 16 by default, or the device's limit if lower. */
    public QueuePairBuilder responderDepth(int depth) {
        return tune(QueuePairAttribute.RESPONDER_DEPTH, depth);
    }

    /** Sets {@link QueuePairAttribute#ACK_TIMEOUT}; by default 14 (67 ms), or the route's when connecting by address. */
    public QueuePairBuilder ackTimeout(int exponent) {
        return tune(QueuePairAttribute.ACK_TIMEOUT, exponent);
    }

    /**
     * Sets how often an unanswered request is sent again, from 0 to 7. The default is 6, since Soft-RoCE takes 7 to
     * mean for ever, and would then never report a peer that has died.
     */
    public QueuePairBuilder retryCount(int count) {
        return tune(QueuePairAttribute.RETRY_COUNT, count);
    }

    /**
     * Sets how often a send that finds no receive is tried again; by default 7, which means for ever.
     */
    public QueuePairBuilder rnrRetryCount(int count) {
        return tune(QueuePairAttribute.RNR_RETRY_COUNT, count);
    }

    /** Sets {@link QueuePairAttribute#RNR_TIMER}; 12 (0.64 ms) by default. */
    public QueuePairBuilder rnrTimer(int code) {
        return tune(QueuePairAttribute.RNR_TIMER, code);
    }

    /** Sets the index of the P_Key; 0 by default. */
    public QueuePairBuilder partitionKeyIndex(int index) {
        return tune(QueuePairAttribute.PARTITION_KEY_INDEX, index);
    }

    /** Sets the Q_Key of a UD queue pair; 0x11111111 by default. */
    public QueuePairBuilder queueKey(int key) {
        return tune(QueuePairAttribute.QUEUE_KEY, key);
    }

    private <T> QueuePairBuilder tune(QueuePairAttribute<T> attribute, T value) {
        tuning = tuning.with(attribute, value);
        return this;
    }

    /**
     * Creates the queue pair ({@code ibv_create_qp}), and reserves its depths in its completion queues. An RC or UC queue
     * pair starts in the state INIT, and takes receives at once. A UD one starts ready to send.
     */
    public QueuePair build() {
        return domain.control(() -> {
            SharedReceiveQueue shared = sharedQueue;
            CompletionQueue receives = receiveCompletions(shared);
            QueuePair queuePair = new QueuePair(domain, settings(shape(shared, receives)), shared);
            queuePair.orClose(() -> queuePair.start(sendCompletions, receives));
            return queuePair;
        });
    }

    private CompletionQueue receiveCompletions(@Nullable SharedReceiveQueue shared) {
        if (shared == null) {
            return Objects.requireNonNullElse(receiveCompletions, sendCompletions);
        }
        domain.checkPeer(shared);
        if (shared.domain != domain || (receiveCompletions != null && receiveCompletions != shared.completions)) {
            throw new IllegalArgumentException(
                    "the queue pair must have the protection domain and the receive completions of its " + shared);
        }
        if (shared.forDatagrams != (type == QueuePairType.UD)) {
            throw new IllegalArgumentException(
                    "UD queue pairs, and no others, need a shared queue built forDatagrams()");
        }
        return shared.completions;
    }

    private QueuePairShape shape(@Nullable SharedReceiveQueue shared, CompletionQueue receives) {
        domain.checkPeer(sendCompletions);
        domain.checkPeer(receives);
        context.require(
                switch (type) {
                    case RC -> Capability.RELIABLE_CONNECTIONS;
                    case UC -> Capability.UNRELIABLE_CONNECTIONS;
                    case UD -> Capability.DATAGRAMS;
                });
        if (atomicWrites) {
            context.require(Capability.ATOMIC_WRITE);
            if (type != QueuePairType.RC) {
                throw new IllegalArgumentException(
                        "only an RC queue pair can have atomic writes, not a " + type + " one");
            }
        }
        int header = type == QueuePairType.UD ? 1 : 0;
        QueuePairShape shape = new QueuePairShape(
                type,
                sendCompletions.queue,
                receives.queue,
                shared == null ? null : shared.queue,
                context.within("sendDepth", sendDepth, 1, Limit.QUEUE_DEPTH),
                shared != null ? 0 : context.within("receiveDepth", receiveDepth, 1, Limit.QUEUE_DEPTH),
                context.within("sendSegments", sendSegments, 1, Limit.SEGMENTS),
                shared != null ? 0 : header + context.within("receiveSegments", receiveSegments, 1, Limit.SEGMENTS),
                maxInline,
                atomicWrites);
        sendCompletions.checkRoom((long) shape.sendDepth() + (receives == sendCompletions ? shape.receiveDepth() : 0));
        receives.checkRoom(shape.receiveDepth());
        return shape;
    }

    private QueuePairSettings settings(QueuePairShape shape) {
        PortInfo chosen = port != null ? context.activePort(port) : firstActivePort();
        Set<Access> access = EnumSet.of(Access.REMOTE_WRITE);
        if (shape.type() == QueuePairType.RC) {
            access.add(Access.REMOTE_READ);
            if (context.info.supports(Capability.ATOMICS)) {
                access.add(Access.REMOTE_ATOMIC);
            }
        }
        GidEntry gid = chosenGid(chosen);
        QueuePairAttributes choices = port == null ? tuning : tuning.with(QueuePairAttribute.PORT, port);
        return new QueuePairSettings(
                        shape,
                        chosen,
                        gid,
                        chosen.mtu(),
                        readDepth(QueuePairAttribute.INITIATOR_DEPTH, Limit.INITIATOR_DEPTH),
                        readDepth(QueuePairAttribute.RESPONDER_DEPTH, Limit.RESPONDER_DEPTH),
                        ThreadLocalRandom.current().nextInt(1 << 24),
                        tuning.get(QueuePairAttribute.ACCESS).orElse(access),
                        new Tuning(choices, gid, serviceLevel, trafficClass))
                .on(chosen);
    }

    private PortInfo firstActivePort() {
        return IntStream.rangeClosed(1, context.info.ports().size())
                .mapToObj(context::port)
                .filter(PortInfo::isActive)
                .findFirst()
                .orElseThrow(() -> context.portDown(1));
    }

    private @Nullable GidEntry chosenGid(PortInfo chosen) {
        Integer index = gidIndex;
        if (index == null) {
            return null;
        }
        return chosen.gids().stream()
                .filter(entry -> entry.index() == index)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("port " + chosen.number() + " of " + context.info.name()
                        + " has no GID at index " + index + "; it has " + chosen.gids()));
    }

    private int readDepth(QueuePairAttribute<Integer> attribute, Limit limit) {
        int fallback = (int) Math.min(DEFAULT_READ_DEPTH, context.info.limit(limit));
        return context.within(attribute.toString(), tuning.get(attribute).orElse(fallback), 0, limit);
    }
}

package io.verbs4j.internal.rules;

import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.Tuning;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A queue pair's checked settings, and the attributes that follow from them. */
public record QueuePairSettings(
        QueuePairShape shape,
        PortInfo port,
        @Nullable GidEntry gid,
        int mtu,
        int initiatorDepth,
        int responderDepth,
        int sequenceNumber,
        Set<Access> access,
        Tuning tuning) {

    public QueuePairSettings withShape(QueuePairShape granted) {
        return new QueuePairSettings(
                granted, port, gid, mtu, initiatorDepth, responderDepth, sequenceNumber, access, tuning);
    }

    /** Returns a copy for the port as it is now. A link that flaps can change its LID, its MTU and the places of its GIDs. */
    public QueuePairSettings on(PortInfo now) {
        GidEntry chosen = tuning.gid();
        GidEntry current = chosen != null ? SourceGids.findChosen(now, chosen) : SourceGids.keepOrPrefer(now, gid);
        return new QueuePairSettings(
                shape,
                now,
                current,
                Math.min(now.mtu(), tuning.chosen().get(QueuePairAttribute.MTU).orElse(now.mtu())),
                initiatorDepth,
                responderDepth,
                sequenceNumber,
                access,
                chosen == null || current == null ? tuning : tuning.withGid(current));
    }

    private QueuePairAttributes withTuned(QueuePairAttributes attributes, QueuePairAttribute<Integer> attribute) {
        return attributes.with(attribute, tuning.get(attribute));
    }

    public int queueKey() {
        return shape.type() == QueuePairType.UD ? tuning.get(QueuePairAttribute.QUEUE_KEY) : 0;
    }

    public Endpoint endpoint(int number) {
        return Endpoint.builder(number)
                .type(shape.type())
                .sequenceNumber(sequenceNumber)
                .queueKey(queueKey())
                .lid(port.lid())
                .mtu(mtu)
                .responderDepth(responderDepth)
                .gid(gid == null ? Gid.NONE : gid.gid())
                .build();
    }

    /** Returns the GID from which a peer's GID can be reached, if the port has any. */
    public @Nullable GidEntry sourceFor(Gid peer) {
        return gid == null ? null : SourceGids.towards(peer, port, gid, tuning.gid() != null);
    }

    /** Starts the path to a peer. On InfiniBand, one in our own subnet is reached by LID alone. */
    public AddressVector.Builder pathTo(Gid peer, int lid) {
        AddressVector.Builder path = AddressVector.builder(port.number())
                .lid(lid)
                .serviceLevel(Objects.requireNonNullElse(tuning.serviceLevel(), 0));
        boolean hasGids = gid != null && !peer.equals(Gid.NONE);
        if (port.needsGlobalRoute() && !hasGids) {
            throw new IllegalArgumentException(
                    port + " routes by GID, but " + (gid == null ? "has none" : "the peer's endpoint has none"));
        }
        if (gid != null
                && hasGids
                && (port.needsGlobalRoute() || !Arrays.equals(gid.gid().toBytes(), 0, 8, peer.toBytes(), 0, 8))) {
            path.global(peer, Objects.requireNonNull(sourceFor(peer)).index())
                    .trafficClass(Objects.requireNonNullElse(tuning.trafficClass(), 0));
        }
        return path;
    }

    public QueuePairAttributes toInit() {
        QueuePairAttributes attributes = withTuned(
                QueuePairAttributes.of(QueuePairState.INIT).with(QueuePairAttribute.PORT, port.number()),
                QueuePairAttribute.PARTITION_KEY_INDEX);
        return shape.type() == QueuePairType.UD
                ? withTuned(attributes, QueuePairAttribute.QUEUE_KEY)
                : attributes.with(QueuePairAttribute.ACCESS, access);
    }

    public QueuePairAttributes toReadyToReceive(Endpoint peer) {
        QueuePairAttributes attributes = QueuePairAttributes.of(QueuePairState.RTR)
                .with(QueuePairAttribute.PATH, pathTo(peer.gid(), peer.lid()).build())
                .with(QueuePairAttribute.MTU, Math.min(mtu, peer.mtu()))
                .with(QueuePairAttribute.PEER_NUMBER, peer.number())
                .with(QueuePairAttribute.RECEIVE_SEQUENCE_NUMBER, peer.sequenceNumber());
        return shape.type() == QueuePairType.RC
                ? withTuned(attributes, QueuePairAttribute.RNR_TIMER)
                        .with(QueuePairAttribute.RESPONDER_DEPTH, responderDepth)
                : attributes;
    }

    public QueuePairAttributes toReadyToSend(int peerResponderDepth) {
        QueuePairAttributes attributes = QueuePairAttributes.of(QueuePairState.RTS)
                .with(QueuePairAttribute.SEND_SEQUENCE_NUMBER, sequenceNumber);
        if (shape.type() != QueuePairType.RC) {
            return attributes;
        }
        attributes = withTuned(attributes, QueuePairAttribute.ACK_TIMEOUT);
        attributes = withTuned(attributes, QueuePairAttribute.RETRY_COUNT);
        return withTuned(attributes, QueuePairAttribute.RNR_RETRY_COUNT)
                .with(QueuePairAttribute.INITIATOR_DEPTH, Math.min(initiatorDepth, peerResponderDepth));
    }

    /**
     * Returns our terms for a connection by address. It refuses the settings that are known not to fit before the peer
     * hears of the connection; the back end checks the rest.
     */
    public Handshake handshake(ConnectOptions options, InetSocketAddress peer, boolean connecting) {
        String subject = peer.getHostString();
        if (mtu < port.mtu()) {
            throw Tuning.refusal(subject, "mtu(" + mtu + "), since both ends take the route's MTU");
        }
        GidEntry chosen = tuning.gid();
        if (chosen != null && !SourceGids.canConnectFrom(chosen, peer.getAddress())) {
            throw Tuning.refusal(
                    subject, "gidIndex(" + chosen.index() + "), since " + chosen.gid() + " cannot reach it");
        }
        Integer trafficClass = tuning.trafficClass();
        ConnectOptions terms = options;
        if (connecting && trafficClass != null) {
            if (options.typeOfService() != 0 && options.typeOfService() != trafficClass) {
                throw Tuning.refusal(
                        subject,
                        "trafficClass(" + trafficClass + "), since the type of service is " + options.typeOfService());
            }
            terms = options.withTypeOfService(trafficClass);
        }
        return new Handshake(terms, port.number(), initiatorDepth, responderDepth, access, tuning);
    }
}

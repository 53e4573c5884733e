package io.verbs4j;

import io.verbs4j.internal.spi.Handshake;
import io.verbs4j.internal.spi.QueuePairShape;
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
import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A queue pair's checked settings, and the attributes that follow from them. */
record QueuePairSettings(
        QueuePairShape shape,
        PortInfo port,
        @Nullable GidEntry gid,
        int mtu,
        int initiatorDepth,
        int responderDepth,
        int sequenceNumber,
        Set<Access> access,
        QueuePairAttributes tuning,
        int serviceLevel,
        int trafficClass) {

    private int tuned(QueuePairAttribute<Integer> attribute) {
        return tuning.get(attribute).orElseThrow();
    }

    private QueuePairAttributes withTuned(QueuePairAttributes attributes, QueuePairAttribute<Integer> attribute) {
        return attributes.with(attribute, tuned(attribute));
    }

    int queueKey() {
        return shape.type() == QueuePairType.UD ? tuned(QueuePairAttribute.QUEUE_KEY) : 0;
    }

    Endpoint endpoint(int number) {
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

    /** On InfiniBand a peer in our own subnet is reached by LID alone. */
    AddressVector.Builder pathTo(Gid peer, int lid) {
        AddressVector.Builder path =
                AddressVector.builder(port.number()).lid(lid).serviceLevel(serviceLevel);
        boolean hasGids = gid != null && !peer.equals(Gid.NONE);
        if (port.needsGlobalRoute() && !hasGids) {
            throw new IllegalArgumentException(
                    port + " routes by GID, but " + (gid == null ? "has none" : "the peer's endpoint has none"));
        }
        if (gid != null
                && hasGids
                && (port.needsGlobalRoute() || !Arrays.equals(gid.gid().toBytes(), 0, 8, peer.toBytes(), 0, 8))) {
            path.global(peer, gid.index()).trafficClass(trafficClass);
        }
        return path;
    }

    QueuePairAttributes toInit() {
        QueuePairAttributes attributes = withTuned(
                QueuePairAttributes.of(QueuePairState.INIT).with(QueuePairAttribute.PORT, port.number()),
                QueuePairAttribute.PARTITION_KEY_INDEX);
        return shape.type() == QueuePairType.UD
                ? withTuned(attributes, QueuePairAttribute.QUEUE_KEY)
                : attributes.with(QueuePairAttribute.ACCESS, access);
    }

    QueuePairAttributes toReadyToReceive(Endpoint peer) {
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

    QueuePairAttributes toReadyToSend(int peerResponderDepth) {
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

    Handshake handshake(ConnectOptions options) {
        return new Handshake(
                options,
                PrivateData.frame(options.privateData()),
                port.number(),
                initiatorDepth,
                responderDepth,
                tuned(QueuePairAttribute.RETRY_COUNT),
                tuned(QueuePairAttribute.RNR_RETRY_COUNT),
                tuned(QueuePairAttribute.RNR_TIMER),
                access);
    }
}

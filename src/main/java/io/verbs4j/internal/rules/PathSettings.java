package io.verbs4j.internal.rules;

import io.verbs4j.model.Endpoint;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/** The attributes of a queue pair that follows a path record. A setting that the path contradicts is refused. */
public record PathSettings(QueuePairSettings settings, Endpoint peer, PathRecord path) {
    /** The top bit of a P_Key says that the port is a full member, and the rest name the partition. */
    private static final int FULL_MEMBER = 0x8000;

    public PathSettings {
        if (!path.destinationGid().equals(peer.gid()) && (peer.lid() == 0 || path.destinationLid() != peer.lid())) {
            throw new IllegalArgumentException("the path leads to GID " + path.destinationGid() + " and LID "
                    + path.destinationLid() + ", not to the " + peer);
        }
        checkChoice("serviceLevel", settings.tuning().serviceLevel(), path.serviceLevel());
        checkChoice("trafficClass", settings.tuning().trafficClass(), path.trafficClass());
    }

    private static void checkChoice(String name, @Nullable Integer chosen, int given) {
        if (chosen != null && chosen != given) {
            throw new IllegalArgumentException(
                    "the queue pair was built with " + name + "(" + chosen + "), but the path has " + given);
        }
    }

    /** Returns the move to RTR. {@code partitionKeys} gives the port's P_Key at an index. */
    public QueuePairAttributes toReadyToReceive(IntUnaryOperator partitionKeys) {
        QueuePairAttributes plain = settings.toReadyToReceive(peer);
        return plain.with(QueuePairAttribute.PATH, path.toAddressVector(settings.port()))
                .with(QueuePairAttribute.MTU, Math.min(path.mtu(), Math.min(settings.mtu(), peer.mtu())))
                .with(QueuePairAttribute.PARTITION_KEY_INDEX, partitionIndex(partitionKeys));
    }

    /** Finds the path's partition in the port's table. Two limited members cannot talk, so a full entry comes first. */
    private int partitionIndex(IntUnaryOperator partitionKeys) {
        int chosen = settings.tuning()
                .chosen()
                .get(QueuePairAttribute.PARTITION_KEY_INDEX)
                .orElse(-1);
        int limited = -1;
        for (int index = 0; index < settings.port().partitionKeyCount(); index++) {
            int key = chosen < 0 || chosen == index ? partitionKeys.applyAsInt(index) : 0;
            if (key == (path.partitionKey() | FULL_MEMBER)) {
                return index;
            }
            if (key != 0 && key == (path.partitionKey() & ~FULL_MEMBER)) {
                limited = index;
            }
        }
        if (limited < 0) {
            throw new IllegalArgumentException("the path's P_Key 0x" + Integer.toHexString(path.partitionKey())
                    + " is not " + (chosen < 0 ? "in the table" : "at partitionKeyIndex(" + chosen + ")") + " of "
                    + settings.port());
        }
        return limited;
    }

    /** Unless the application chose the ACK timeout, it grows to outlast a round trip of the longest-lived packets. */
    public QueuePairAttributes toReadyToSend() {
        QueuePairAttributes plain = settings.toReadyToSend(peer.responderDepth());
        return plain.get(QueuePairAttribute.ACK_TIMEOUT)
                .filter(timeout -> settings.tuning()
                        .chosen()
                        .get(QueuePairAttribute.ACK_TIMEOUT)
                        .isEmpty())
                .map(timeout -> plain.with(
                        QueuePairAttribute.ACK_TIMEOUT, Math.max(timeout, Math.min(31, path.packetLifetime() + 1))))
                .orElse(plain);
    }
}

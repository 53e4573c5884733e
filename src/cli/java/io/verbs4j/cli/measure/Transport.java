package io.verbs4j.cli.measure;

import static io.verbs4j.cli.measure.Settings.AUTOMATIC;

import io.verbs4j.QueuePairBuilder;
import io.verbs4j.model.QueuePairType;
import java.util.Objects;

/**
 * The type of a test's queue pairs, and their settings. Each number may be {@link Settings#AUTOMATIC}.
 *
 * @param ackTimeout the exponent, as perftest's {@code -u} takes it
 * @param readDepth how many reads and atomics can be under way
 */
public record Transport(QueuePairType type, int serviceLevel, int trafficClass, int ackTimeout, int readDepth) {
    public static final Transport DEFAULT = new Transport(QueuePairType.RC, AUTOMATIC, AUTOMATIC, AUTOMATIC, AUTOMATIC);

    public Transport {
        Objects.requireNonNull(type, "the type of connection is unknown");
        Settings.automaticOrWithin("--sl", serviceLevel, 0, 15);
        Settings.automaticOrWithin("--tclass", trafficClass, 0, 255);
        Settings.automaticOrWithin("--qp-timeout", ackTimeout, 0, 31);
        Settings.automaticOrWithin("--outs", readDepth, 1, 255);
    }

    /** Throws {@link IllegalArgumentException} for a test that the type cannot carry. */
    void check(Traffic traffic, boolean byAddress) {
        if (type == QueuePairType.UD ? traffic.isOneSided() : (type == QueuePairType.UC && traffic.fetches())) {
            throw new IllegalArgumentException("-c " + type + " has no " + traffic.operation() + "s; use --op send"
                    + (type == QueuePairType.UC ? " or write" : "") + ", or -c RC");
        }
        if (type != QueuePairType.RC && byAddress) {
            throw new IllegalArgumentException("the connection manager connects only RC here, not -c " + type);
        }
    }

    /** Sets all but the type, which the queue pair of the credits does not share. */
    QueuePairBuilder tune(QueuePairBuilder builder) {
        if (serviceLevel != AUTOMATIC) {
            builder.serviceLevel(serviceLevel);
        }
        if (trafficClass != AUTOMATIC) {
            builder.trafficClass(trafficClass);
        }
        if (ackTimeout != AUTOMATIC) {
            builder.ackTimeout(ackTimeout);
        }
        return readDepth == AUTOMATIC
                ? builder
                : builder.initiatorDepth(readDepth).responderDepth(readDepth);
    }
}

package io.verbs4j.internal.spi;

import static io.verbs4j.model.QueuePairAttribute.*;

import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.RdmaException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** The settings that the application chose for a queue pair. What it left at the default is absent or null here. */
public record Tuning(
        QueuePairAttributes chosen,
        @Nullable GidEntry gid,
        @Nullable Integer serviceLevel,
        @Nullable Integer trafficClass) {
    private static final QueuePairAttributes DEFAULTS = QueuePairAttributes.empty()
            .with(PARTITION_KEY_INDEX, 0)
            .with(QUEUE_KEY, 0x11111111) // as in the stock C tools
            .with(ACK_TIMEOUT, 14)
            .with(RETRY_COUNT, 6)
            .with(RNR_RETRY_COUNT, 7)
            .with(RNR_TIMER, 12);

    /** Returns the chosen value, or else the default. */
    public int get(QueuePairAttribute<Integer> attribute) {
        return chosen.get(attribute).or(() -> DEFAULTS.get(attribute)).orElseThrow();
    }

    public Tuning withGid(GidEntry entry) {
        return new Tuning(chosen, entry, serviceLevel, trafficClass);
    }

    /**
     * Throws unless a connection by address honours every choice. The message names each by its builder method.
     *
     * @param inEffect what the queue pair has, or is about to get; an attribute that the transport lacks is absent
     */
    public void checkMet(QueuePairAttributes inEffect, String subject) {
        List<String> unmet = new ArrayList<>();
        BiPredicate<Integer, Integer> same = Integer::equals;
        BiPredicate<Integer, Integer> atMost = (wanted, actual) -> actual <= wanted;
        compare("port", PORT, same, inEffect, unmet);
        compare("mtu", MTU, atMost, inEffect, unmet);
        compare("ackTimeout", ACK_TIMEOUT, same, inEffect, unmet);
        compare("retryCount", RETRY_COUNT, same, inEffect, unmet);
        compare("rnrRetryCount", RNR_RETRY_COUNT, same, inEffect, unmet);
        compare("rnrTimer", RNR_TIMER, same, inEffect, unmet);
        compare("initiatorDepth", INITIATOR_DEPTH, atMost, inEffect, unmet);
        compare("responderDepth", RESPONDER_DEPTH, atMost, inEffect, unmet);
        compare("remoteAccess", ACCESS, Tuning::grantsNoMore, inEffect, unmet);
        Optional<AddressVector> path = inEffect.get(PATH);
        compareNumber(
                "partitionKeyIndex",
                chosen.get(PARTITION_KEY_INDEX).orElse(null),
                inEffect.get(PARTITION_KEY_INDEX),
                unmet);
        compareNumber("serviceLevel", serviceLevel, path.map(AddressVector::serviceLevel), unmet);
        // An InfiniBand path within one subnet has no global route header, and so neither a class nor a GID.
        if (path.map(AddressVector::isGlobal).orElse(true)) {
            compareNumber("trafficClass", trafficClass, path.map(AddressVector::trafficClass), unmet);
            compareNumber("gidIndex", gid == null ? null : gid.index(), path.map(AddressVector::sourceGidIndex), unmet);
        }
        if (!unmet.isEmpty()) {
            throw refusal(subject, String.join("; ", unmet));
        }
    }

    /** Returns the exception for settings that a connection by address cannot have. */
    public static RdmaException refusal(String subject, String settings) {
        return new RdmaException(
                RdmaException.Reason.UNSUPPORTED,
                "a setting cannot apply to the connection with " + subject + ": " + settings
                        + ". Build the queue pair without it");
    }

    private static boolean grantsNoMore(Set<Access> wanted, Set<Access> actual) {
        return actual.stream().allMatch(right -> right == Access.LOCAL_WRITE || wanted.contains(right));
    }

    private <T> void compare(
            String name,
            QueuePairAttribute<T> attribute,
            BiPredicate<T, T> isMet,
            QueuePairAttributes inEffect,
            List<String> unmet) {
        Optional<T> actual = inEffect.get(attribute);
        chosen.get(attribute)
                .filter(wanted -> actual.isEmpty() || !isMet.test(wanted, actual.get()))
                .ifPresent(wanted -> unmet.add(describe(name, wanted, actual)));
    }

    /** For settings where 0 is as good as none. */
    private static void compareNumber(
            String name, @Nullable Integer wanted, Optional<Integer> actual, List<String> unmet) {
        if (wanted != null && !wanted.equals(actual.orElse(0))) {
            unmet.add(describe(name, wanted, actual));
        }
    }

    private static <T> String describe(String name, T wanted, Optional<T> actual) {
        return name + "(" + wanted + "), "
                + actual.map(value -> "where the connection has " + value).orElse("which this transport lacks");
    }
}

package io.verbs4j.internal.rules;

import static io.verbs4j.model.QueuePairAttribute.*;
import static io.verbs4j.model.QueuePairState.*;

import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** The InfiniBand rules for changing a queue pair, checked here because a device answers only EINVAL. */
public final class Transitions {
    private record Rule(List<QueuePairAttribute<?>> required, List<QueuePairAttribute<?>> optional) {}

    private static final List<QueuePairAttribute<?>> ALTERNATE =
            List.of(ALTERNATE_PATH, ALTERNATE_PARTITION_KEY_INDEX, ALTERNATE_ACK_TIMEOUT);
    private static final List<QueuePairAttribute<?>> RELIABLE_ONLY =
            List.of(RESPONDER_DEPTH, INITIATOR_DEPTH, RNR_TIMER, ACK_TIMEOUT, RETRY_COUNT, RNR_RETRY_COUNT);
    private static final List<QueuePairAttribute<?>> DATAGRAM =
            List.of(PARTITION_KEY_INDEX, PORT, QUEUE_KEY, SEND_SEQUENCE_NUMBER, CURRENT_STATE, NOTIFY_WHEN_DRAINED);

    private Transitions() {}

    /** Throws unless the named queue pair can make a change with exactly these attributes. */
    public static void check(
            String queuePair,
            QueuePairType type,
            QueuePairState from,
            QueuePairState to,
            QueuePairAttributes attributes) {
        String change = "cannot move " + queuePair + " from " + from + " to " + to + ": ";
        Rule rule = rule(from, to);
        if (rule == null) {
            throw new IllegalStateException(
                    change + "the way is RESET, INIT, RTR, RTS, and ERROR leaves only for RESET");
        }
        Set<QueuePairAttribute<?>> given = attributes.attributes();
        List<QueuePairAttribute<?>> missing = rule.required.stream()
                .filter(attribute -> appliesTo(type, attribute) && !given.contains(attribute))
                .toList();
        List<QueuePairAttribute<?>> unwanted = given.stream()
                .filter(attribute -> attribute != STATE && !(appliesTo(type, attribute) && allows(rule, attribute)))
                .toList();
        StringJoiner faults = new StringJoiner("; ");
        if (!missing.isEmpty()) {
            faults.add("missing " + missing);
        }
        if (!unwanted.isEmpty()) {
            faults.add("not allowed " + unwanted);
        }
        if (ALTERNATE.stream().anyMatch(given::contains) && !given.contains(ALTERNATE_PATH)) {
            faults.add("missing [" + ALTERNATE_PATH + "]");
        }
        if (faults.length() > 0) {
            throw new IllegalArgumentException(change + faults);
        }
    }

    private static boolean allows(Rule rule, QueuePairAttribute<?> attribute) {
        return rule.required.contains(attribute)
                || rule.optional.contains(ALTERNATE.contains(attribute) ? ALTERNATE_PATH : attribute);
    }

    private static boolean appliesTo(QueuePairType type, QueuePairAttribute<?> attribute) {
        return switch (type) {
            case RC -> attribute != QUEUE_KEY;
            case UC -> attribute != QUEUE_KEY && !RELIABLE_ONLY.contains(attribute);
            case UD -> DATAGRAM.contains(attribute);
        };
    }

    private static @Nullable Rule rule(QueuePairState from, QueuePairState to) {
        List<QueuePairAttribute<?>> none = List.of();
        List<QueuePairAttribute<?>> init = List.of(PARTITION_KEY_INDEX, PORT, ACCESS, QUEUE_KEY);
        List<QueuePairAttribute<?>> running =
                List.of(CURRENT_STATE, ACCESS, QUEUE_KEY, RNR_TIMER, ALTERNATE_PATH, MIGRATION_STATE);
        if (to == RESET || (to == ERROR && from != RESET)) {
            return new Rule(none, none);
        } else if (to == INIT && (from == RESET || from == INIT)) {
            return from == RESET ? new Rule(init, none) : new Rule(none, init);
        } else if (to == RTR && from == INIT) {
            return new Rule(
                    List.of(PATH, MTU, PEER_NUMBER, RECEIVE_SEQUENCE_NUMBER, RESPONDER_DEPTH, RNR_TIMER),
                    List.of(ALTERNATE_PATH, ACCESS, PARTITION_KEY_INDEX, QUEUE_KEY));
        } else if (to == RTS && from == RTR) {
            return new Rule(
                    List.of(SEND_SEQUENCE_NUMBER, ACK_TIMEOUT, RETRY_COUNT, RNR_RETRY_COUNT, INITIATOR_DEPTH), running);
        } else if (to == RTS && (from == RTS || from == SQD || from == SQE)) {
            return new Rule(none, running);
        } else if (to == SQD && from == RTS) {
            return new Rule(none, List.of(NOTIFY_WHEN_DRAINED));
        } else if (to == SQD && from == SQD) {
            List<QueuePairAttribute<?>> optional = new ArrayList<>(RELIABLE_ONLY);
            optional.addAll(init);
            optional.addAll(List.of(PATH, ALTERNATE_PATH, MIGRATION_STATE));
            return new Rule(none, optional);
        }
        return null;
    }
}

package io.verbs4j.model;

import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * The name and type of one field of {@code ibv_qp_attr}, used as a key of {@link QueuePairAttributes}. Immutable.
 *
 * @param <T> the type of its value
 */
public final class QueuePairAttribute<T> {
    /** {@code qp_state}. */
    public static final QueuePairAttribute<QueuePairState> STATE = any("STATE");
    /** {@code cur_qp_state}: the state that the device is to assume. */
    public static final QueuePairAttribute<QueuePairState> CURRENT_STATE = any("CURRENT_STATE");
    /** {@code en_sqd_async_notify}: raise an event when the send queue has drained. */
    public static final QueuePairAttribute<Boolean> NOTIFY_WHEN_DRAINED = any("NOTIFY_WHEN_DRAINED");
    /** {@code sq_draining}; it can only be read. */
    public static final QueuePairAttribute<Boolean> DRAINING = any("DRAINING");
    /** {@code qp_access_flags}: what the peer may do through this queue pair. */
    public static final QueuePairAttribute<Set<Access>> ACCESS = new QueuePairAttribute<>("ACCESS", Set::copyOf);
    /** {@code pkey_index}. */
    public static final QueuePairAttribute<Integer> PARTITION_KEY_INDEX = number("PARTITION_KEY_INDEX", 0, 0xffff);
    /** {@code port_num}. */
    public static final QueuePairAttribute<Integer> PORT = number("PORT", 1, 255);
    /** {@code qkey}, unsigned. */
    public static final QueuePairAttribute<Integer> QUEUE_KEY = any("QUEUE_KEY");
    /** {@code ah_attr}. */
    public static final QueuePairAttribute<AddressVector> PATH = any("PATH");
    /** {@code path_mtu}, in bytes. */
    public static final QueuePairAttribute<Integer> MTU = new QueuePairAttribute<>("MTU", Values::mtu);
    /** {@code timeout}: 4.096 microseconds times 2 to this power; 0 waits for ever. */
    public static final QueuePairAttribute<Integer> ACK_TIMEOUT = number("ACK_TIMEOUT", 0, 31);
    /** {@code retry_cnt}. */
    public static final QueuePairAttribute<Integer> RETRY_COUNT = number("RETRY_COUNT", 0, 7);
    /** {@code rnr_retry}; 7 retries for ever. */
    public static final QueuePairAttribute<Integer> RNR_RETRY_COUNT = number("RNR_RETRY_COUNT", 0, 7);
    /** {@code min_rnr_timer}: from 1 (0.01 ms) to 31 (492 ms); 0 is the longest, 655 ms. */
    public static final QueuePairAttribute<Integer> RNR_TIMER = number("RNR_TIMER", 0, 31);
    /** {@code rq_psn}. */
    public static final QueuePairAttribute<Integer> RECEIVE_SEQUENCE_NUMBER =
            number("RECEIVE_SEQUENCE_NUMBER", 0, Values.MAX_24_BITS);
    /** {@code sq_psn}. */
    public static final QueuePairAttribute<Integer> SEND_SEQUENCE_NUMBER =
            number("SEND_SEQUENCE_NUMBER", 0, Values.MAX_24_BITS);
    /** {@code dest_qp_num}. */
    public static final QueuePairAttribute<Integer> PEER_NUMBER = number("PEER_NUMBER", 0, Values.MAX_24_BITS);
    /** {@code max_rd_atomic}. */
    public static final QueuePairAttribute<Integer> INITIATOR_DEPTH = number("INITIATOR_DEPTH", 0, 255);
    /** {@code max_dest_rd_atomic}. */
    public static final QueuePairAttribute<Integer> RESPONDER_DEPTH = number("RESPONDER_DEPTH", 0, 255);
    /** {@code alt_ah_attr} and {@code alt_port_num}. */
    public static final QueuePairAttribute<AddressVector> ALTERNATE_PATH = any("ALTERNATE_PATH");
    /** {@code alt_pkey_index}; goes with {@link #ALTERNATE_PATH}. */
    public static final QueuePairAttribute<Integer> ALTERNATE_PARTITION_KEY_INDEX =
            number("ALTERNATE_PARTITION_KEY_INDEX", 0, 0xffff);
    /** {@code alt_timeout}; goes with {@link #ALTERNATE_PATH}. */
    public static final QueuePairAttribute<Integer> ALTERNATE_ACK_TIMEOUT = number("ALTERNATE_ACK_TIMEOUT", 0, 31);
    /** {@code path_mig_state}. */
    public static final QueuePairAttribute<MigrationState> MIGRATION_STATE = any("MIGRATION_STATE");

    private final String name;
    private final UnaryOperator<T> check;

    private QueuePairAttribute(String name, UnaryOperator<T> check) {
        this.name = name;
        this.check = check;
    }

    private static <T> QueuePairAttribute<T> any(String name) {
        return new QueuePairAttribute<>(name, UnaryOperator.identity());
    }

    private static QueuePairAttribute<Integer> number(String name, int min, int max) {
        return new QueuePairAttribute<>(name, value -> Values.inRange(name, value, min, max));
    }

    T checked(T value) {
        return check.apply(Objects.requireNonNull(value, name));
    }

    /** Returns the name of the constant. */
    @Override
    public String toString() {
        return name;
    }
}

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.model.Access;
import io.verbs4j.model.EventType;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.MigrationState;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.Status;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Translates between the model's enums and the numbers of libibverbs. */
final class Codes {
    static final Map<QueuePairState, Integer> STATES = Map.of(
            QueuePairState.RESET, IBV_QPS_RESET,
            QueuePairState.INIT, IBV_QPS_INIT,
            QueuePairState.RTR, IBV_QPS_RTR,
            QueuePairState.RTS, IBV_QPS_RTS,
            QueuePairState.SQD, IBV_QPS_SQD,
            QueuePairState.SQE, IBV_QPS_SQE,
            QueuePairState.ERROR, IBV_QPS_ERR);

    static final Map<MigrationState, Integer> MIGRATIONS = Map.of(
            MigrationState.MIGRATED, IBV_MIG_MIGRATED,
            MigrationState.REARM, IBV_MIG_REARM,
            MigrationState.ARMED, IBV_MIG_ARMED);

    private Codes() {}

    static <T> T decode(Map<T, Integer> codes, int code, T fallback) {
        return codes.entrySet().stream()
                .filter(entry -> entry.getValue() == code)
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(fallback);
    }

    static <T> int encode(Map<T, Integer> codes, T value) {
        return Objects.requireNonNull(codes.get(value));
    }

    static int flag(Access right) {
        return switch (right) {
            case LOCAL_WRITE -> IBV_ACCESS_LOCAL_WRITE;
            case REMOTE_READ -> IBV_ACCESS_REMOTE_READ;
            case REMOTE_WRITE -> IBV_ACCESS_REMOTE_WRITE;
            case REMOTE_ATOMIC -> IBV_ACCESS_REMOTE_ATOMIC;
            case WINDOW_BIND -> IBV_ACCESS_MW_BIND;
            case RELAXED_ORDERING -> IBV_ACCESS_RELAXED_ORDERING;
            case ON_DEMAND -> IBV_ACCESS_ON_DEMAND;
        };
    }

    private static final Access[] RIGHTS = Access.values();

    /** Allocates nothing, since a window's bind is on the data path. */
    static int flags(Set<Access> access) {
        int flags = 0;
        for (Access right : RIGHTS) {
            flags |= access.contains(right) ? flag(right) : 0;
        }
        return flags;
    }

    static Set<Access> access(int flags) {
        return Stream.of(RIGHTS).filter(right -> (flags & flag(right)) != 0).collect(Collectors.toSet());
    }

    static int type(QueuePairType type) {
        return switch (type) {
            case RC -> IBV_QPT_RC;
            case UC -> IBV_QPT_UC;
            case UD -> IBV_QPT_UD;
        };
    }

    static int mtuBytes(int code) {
        return 256 << (Math.max(IBV_MTU_256, Math.min(IBV_MTU_4096, code)) - IBV_MTU_256);
    }

    static int mtuCode(int bytes) {
        return IBV_MTU_256 + Integer.numberOfTrailingZeros(bytes / 256);
    }

    static PortInfo.State portState(int code) {
        return switch (code) {
            case IBV_PORT_DOWN -> PortInfo.State.DOWN;
            case IBV_PORT_INIT -> PortInfo.State.INITIALIZING;
            case IBV_PORT_ARMED -> PortInfo.State.ARMED;
            case IBV_PORT_ACTIVE, IBV_PORT_ACTIVE_DEFER -> PortInfo.State.ACTIVE;
            default -> PortInfo.State.UNKNOWN;
        };
    }

    static GidEntry.Type gidType(int code) {
        return switch (code) {
            case IBV_GID_TYPE_ROCE_V1 -> GidEntry.Type.ROCE_V1;
            case IBV_GID_TYPE_ROCE_V2 -> GidEntry.Type.ROCE_V2;
            default -> GidEntry.Type.INFINIBAND;
        };
    }

    static Status status(int code) {
        return switch (code) {
            case IBV_WC_LOC_LEN_ERR -> Status.LOCAL_LENGTH_ERROR;
            case IBV_WC_LOC_QP_OP_ERR -> Status.LOCAL_OPERATION_ERROR;
            case IBV_WC_LOC_PROT_ERR -> Status.LOCAL_PROTECTION_ERROR;
            case IBV_WC_WR_FLUSH_ERR -> Status.FLUSHED;
            case IBV_WC_MW_BIND_ERR -> Status.BIND_ERROR;
            case IBV_WC_BAD_RESP_ERR -> Status.BAD_RESPONSE;
            case IBV_WC_LOC_ACCESS_ERR -> Status.LOCAL_ACCESS_ERROR;
            case IBV_WC_REM_INV_REQ_ERR -> Status.REMOTE_INVALID_REQUEST;
            case IBV_WC_REM_ACCESS_ERR -> Status.REMOTE_ACCESS_ERROR;
            case IBV_WC_REM_OP_ERR -> Status.REMOTE_OPERATION_ERROR;
            case IBV_WC_RETRY_EXC_ERR -> Status.RETRY_EXCEEDED;
            case IBV_WC_RNR_RETRY_EXC_ERR -> Status.RNR_RETRY_EXCEEDED;
            case IBV_WC_REM_ABORT_ERR -> Status.REMOTE_ABORTED;
            default -> Status.OTHER;
        };
    }

    static EventType event(int code) {
        return switch (code) {
            case IBV_EVENT_CQ_ERR -> EventType.COMPLETION_QUEUE_ERROR;
            case IBV_EVENT_QP_FATAL -> EventType.QUEUE_PAIR_ERROR;
            case IBV_EVENT_QP_REQ_ERR -> EventType.QUEUE_PAIR_REQUEST_ERROR;
            case IBV_EVENT_QP_ACCESS_ERR -> EventType.QUEUE_PAIR_ACCESS_ERROR;
            case IBV_EVENT_COMM_EST -> EventType.COMMUNICATION_ESTABLISHED;
            case IBV_EVENT_SQ_DRAINED -> EventType.SEND_QUEUE_DRAINED;
            case IBV_EVENT_PATH_MIG -> EventType.PATH_MIGRATED;
            case IBV_EVENT_PATH_MIG_ERR -> EventType.PATH_MIGRATION_ERROR;
            case IBV_EVENT_DEVICE_FATAL -> EventType.DEVICE_REMOVED;
            case IBV_EVENT_PORT_ACTIVE -> EventType.PORT_UP;
            case IBV_EVENT_PORT_ERR -> EventType.PORT_DOWN;
            case IBV_EVENT_LID_CHANGE -> EventType.LID_CHANGED;
            case IBV_EVENT_PKEY_CHANGE -> EventType.PARTITION_KEY_CHANGED;
            case IBV_EVENT_SM_CHANGE, IBV_EVENT_CLIENT_REREGISTER -> EventType.SUBNET_MANAGER_CHANGED;
            case IBV_EVENT_SRQ_ERR -> EventType.SHARED_QUEUE_ERROR;
            case IBV_EVENT_SRQ_LIMIT_REACHED -> EventType.SHARED_QUEUE_LIMIT_REACHED;
            case IBV_EVENT_QP_LAST_WQE_REACHED -> EventType.LAST_RECEIVE_REACHED;
            case IBV_EVENT_GID_CHANGE -> EventType.GID_CHANGED;
            default -> EventType.OTHER;
        };
    }

    /** The other events carry an object's address in the same place, or nothing. */
    static boolean carriesPort(EventType type) {
        return switch (type) {
            case PORT_UP, PORT_DOWN, GID_CHANGED, LID_CHANGED, PARTITION_KEY_CHANGED, SUBNET_MANAGER_CHANGED -> true;
            default -> false;
        };
    }
}

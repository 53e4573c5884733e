package io.verbs4j.internal.winverbs;

import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.MigrationState;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Writes and reads {@code WV_QP_ATTRIBUTES} and {@code WV_ADDRESS_VECTOR}. */
final class WvAttributes {
    static final int SIZE = 248; // C: sizeof(WV_QP_ATTRIBUTES)
    static final int NUMBER = 104; // C: WV_QP_ATTRIBUTES.Qpn
    static final int MTU = 228; // C: WV_QP_ATTRIBUTES.PathMtu
    static final int VECTOR_SIZE = 48; // C: sizeof(WV_ADDRESS_VECTOR)

    private static final int ACCESS_FLAGS = 128; // C: WV_QP_ATTRIBUTES.AccessFlags
    private static final int VECTOR = 132; // C: WV_QP_ATTRIBUTES.AddressVector
    private static final int ALTERNATE_VECTOR = 180; // C: WV_QP_ATTRIBUTES.AlternateAddressVector
    private static final int ALTERNATE_MTU = 232; // C: WV_QP_ATTRIBUTES.AlternatePathMtu

    private static final int CURRENT_STATE = 92; // C: WV_QP_ATTRIBUTES.CurrentQpState
    private static final int QP_STATE = 96; // C: WV_QP_ATTRIBUTES.QpState
    private static final int MIGRATION_STATE = 100; // C: WV_QP_ATTRIBUTES.ApmState
    private static final int MIGRATED = 1; // C: WvApmMigrated

    private static final int OPTION_CURRENT_STATE = 0x8; // C: WV_QP_ATTR_CURRENT_STATE
    private static final int OPTION_STATE = 0x10; // C: WV_QP_ATTR_STATE
    private static final int OPTION_MIGRATION = 0x20; // C: WV_QP_ATTR_PATH_MIG_STATE
    private static final int OPTION_ACCESS = 0x800; // C: WV_QP_ATTR_ACCESS_FLAGS
    private static final int OPTION_PATH = 0x1000; // C: WV_QP_ATTR_AV
    private static final int OPTION_ALTERNATE_PATH = 0x2000; // C: WV_QP_ATTR_ALTERNATE_AV

    private static final int ROUTE_VALID = 0; // C: WV_ADDRESS_VECTOR.Route.Valid
    private static final int HOP_LIMIT = 2; // C: WV_ADDRESS_VECTOR.Route.HopLimit
    private static final int TRAFFIC_CLASS = 3; // C: WV_ADDRESS_VECTOR.Route.TrafficClass
    private static final int FLOW_LABEL = 4; // C: WV_ADDRESS_VECTOR.Route.FlowLabel
    private static final int SOURCE_GID = 8; // C: WV_ADDRESS_VECTOR.Route.SGid
    private static final int PEER_GID = 24; // C: WV_ADDRESS_VECTOR.Route.DGid
    private static final int PEER_LID = 42; // C: WV_ADDRESS_VECTOR.DLid
    private static final int SERVICE_LEVEL = 44; // C: WV_ADDRESS_VECTOR.ServiceLevel
    private static final int PATH_BITS = 45; // C: WV_ADDRESS_VECTOR.SourcePathBits
    private static final int STATIC_RATE = 46; // C: WV_ADDRESS_VECTOR.StaticRate
    private static final int PORT_NUMBER = 47; // C: WV_ADDRESS_VECTOR.PortNumber

    private static final int READ = 1; // C: WV_ACCESS_REMOTE_READ
    private static final int WRITE = 0xA; // C: WV_ACCESS_REMOTE_WRITE
    private static final int ATOMIC = 4; // C: WV_ACCESS_REMOTE_ATOMIC
    private static final int LOCAL_WRITE = 8; // C: WV_ACCESS_LOCAL_WRITE
    private static final Map<Access, Integer> RIGHTS = Map.of(
            Access.REMOTE_READ,
            READ,
            Access.REMOTE_WRITE,
            WRITE,
            Access.REMOTE_ATOMIC,
            ATOMIC,
            Access.LOCAL_WRITE,
            LOCAL_WRITE);

    private enum Form {
        BYTE,
        SHORT,
        INT,
        NET32
    }

    /** A number, with its bit among the options of {@code Modify}. A depth has eight bytes, of which four suffice. */
    private record Field(QueuePairAttribute<Integer> attribute, int option, int at, Form form) {
        void put(ByteBuffer struct, int value) {
            switch (form) {
                case BYTE -> struct.put(at, (byte) value);
                case SHORT -> struct.putShort(at, (short) value);
                case INT -> struct.putInt(at, value);
                case NET32 -> struct.putInt(at, Integer.reverseBytes(value));
            }
        }

        int get(ByteBuffer struct) {
            return switch (form) {
                case BYTE -> struct.get(at) & 0xff;
                case SHORT -> struct.getChar(at);
                case INT -> struct.getInt(at);
                case NET32 -> Integer.reverseBytes(struct.getInt(at));
            };
        }
    }

    /** An enumeration, whose constants are numbered from {@code first} in the order given. */
    private record Choice<T>(QueuePairAttribute<T> attribute, int option, int at, int first, List<T> values) {
        void put(ByteBuffer struct, QueuePairAttributes from) {
            from.get(attribute).ifPresent(value -> struct.putInt(at, first + values.indexOf(value)));
        }

        QueuePairAttributes get(ByteBuffer struct, QueuePairAttributes into) {
            int index = struct.getInt(at) - first;
            return index < 0 || index >= values.size() ? into : into.with(attribute, values.get(index));
        }
    }

    private static final List<Field> FIELDS = List.of(
            // C: WV_QP_ATTR_INITIATOR_DEPTH; WV_QP_ATTRIBUTES.InitiatorDepth
            new Field(QueuePairAttribute.INITIATOR_DEPTH, 0x2, 72, Form.INT),
            // C: WV_QP_ATTR_RESPONDER_RESOURCES; WV_QP_ATTRIBUTES.ResponderResources
            new Field(QueuePairAttribute.RESPONDER_DEPTH, 0x4, 80, Form.INT),
            // C: WV_QP_ATTR_DESTINATION_QPN; WV_QP_ATTRIBUTES.DestinationQpn
            new Field(QueuePairAttribute.PEER_NUMBER, 0x40, 108, Form.NET32),
            // C: WV_QP_ATTR_QKEY; WV_QP_ATTRIBUTES.Qkey
            new Field(QueuePairAttribute.QUEUE_KEY, 0x80, 112, Form.NET32),
            // C: WV_QP_ATTR_SEND_PSN; WV_QP_ATTRIBUTES.SendPsn
            new Field(QueuePairAttribute.SEND_SEQUENCE_NUMBER, 0x100, 116, Form.NET32),
            // C: WV_QP_ATTR_RECEIVE_PSN; WV_QP_ATTRIBUTES.ReceivePsn
            new Field(QueuePairAttribute.RECEIVE_SEQUENCE_NUMBER, 0x200, 120, Form.NET32),
            // C: WV_QP_ATTR_PORT_NUMBER
            new Field(QueuePairAttribute.PORT, 0x4000, VECTOR + PORT_NUMBER, Form.BYTE),
            new Field(QueuePairAttribute.MTU, 0, MTU, Form.INT),
            // C: WV_QP_ATTR_PKEY_INDEX; WV_QP_ATTRIBUTES.PkeyIndex
            new Field(QueuePairAttribute.PARTITION_KEY_INDEX, 0x8000, 236, Form.SHORT),
            // C: 0; WV_QP_ATTRIBUTES.AlternatePkeyIndex
            new Field(QueuePairAttribute.ALTERNATE_PARTITION_KEY_INDEX, 0, 238, Form.SHORT),
            // C: WV_QP_ATTR_ACK_TIMEOUT; WV_QP_ATTRIBUTES.LocalAckTimeout
            new Field(QueuePairAttribute.ACK_TIMEOUT, 0x10000, 240, Form.BYTE),
            // C: 0; WV_QP_ATTRIBUTES.AlternateLocalAckTimeout
            new Field(QueuePairAttribute.ALTERNATE_ACK_TIMEOUT, 0, 241, Form.BYTE),
            // C: WV_QP_ATTR_RNR_NAK_TIMEOUT; WV_QP_ATTRIBUTES.RnrNakTimeout
            new Field(QueuePairAttribute.RNR_TIMER, 0x20000, 242, Form.BYTE),
            // C: WV_QP_ATTR_ERROR_RETRY_COUNT; WV_QP_ATTRIBUTES.SequenceErrorRetryCount
            new Field(QueuePairAttribute.RETRY_COUNT, 0x40000, 243, Form.BYTE),
            // C: WV_QP_ATTR_RNR_RETRY_COUNT; WV_QP_ATTRIBUTES.RnrRetryCount
            new Field(QueuePairAttribute.RNR_RETRY_COUNT, 0x80000, 244, Form.BYTE));

    private static final List<QueuePairState> STATES = List.of(
            QueuePairState.RESET,
            QueuePairState.INIT,
            QueuePairState.RTR,
            QueuePairState.RTS,
            QueuePairState.SQD,
            QueuePairState.SQE,
            QueuePairState.ERROR);

    private static final List<MigrationState> MIGRATIONS =
            List.of(MigrationState.MIGRATED, MigrationState.REARM, MigrationState.ARMED);
    private static final Choice<QueuePairState> STATE =
            new Choice<>(QueuePairAttribute.STATE, OPTION_STATE, QP_STATE, 0, STATES);
    private static final List<Choice<?>> CHOICES = List.of(
            new Choice<>(QueuePairAttribute.CURRENT_STATE, OPTION_CURRENT_STATE, CURRENT_STATE, 0, STATES),
            STATE,
            new Choice<>(QueuePairAttribute.MIGRATION_STATE, OPTION_MIGRATION, MIGRATION_STATE, MIGRATED, MIGRATIONS));

    private WvAttributes() {}

    /** Rights that WinVerbs cannot use are left out. */
    static int flags(Set<Access> access) {
        return access.stream().mapToInt(right -> RIGHTS.getOrDefault(right, 0)).reduce(0, (a, b) -> a | b);
    }

    static int options(QueuePairAttributes change) {
        Set<QueuePairAttribute<?>> given = change.attributes();
        return FIELDS.stream()
                        .filter(field -> given.contains(field.attribute))
                        .mapToInt(Field::option)
                        .sum()
                | CHOICES.stream()
                        .filter(choice -> given.contains(choice.attribute))
                        .mapToInt(Choice::option)
                        .sum()
                | (given.contains(QueuePairAttribute.ACCESS) ? OPTION_ACCESS : 0)
                | (given.contains(QueuePairAttribute.PATH) ? OPTION_PATH : 0)
                | (given.contains(QueuePairAttribute.ALTERNATE_PATH) ? OPTION_ALTERNATE_PATH : 0);
    }

    /** Writes a change over a struct, which may hold earlier ones. */
    static void encode(QueuePairAttributes change, ByteBuffer struct, WvQueries queries) {
        FIELDS.forEach(field -> change.get(field.attribute).ifPresent(value -> field.put(struct, value)));
        CHOICES.forEach(choice -> choice.put(struct, change));
        change.get(QueuePairAttribute.ACCESS).ifPresent(access -> struct.putInt(ACCESS_FLAGS, flags(access)));
        change.get(QueuePairAttribute.MTU).ifPresent(mtu -> struct.putInt(ALTERNATE_MTU, mtu));
        change.get(QueuePairAttribute.PATH).ifPresent(path -> putPath(struct, VECTOR, path, queries));
        change.get(QueuePairAttribute.ALTERNATE_PATH)
                .ifPresent(path -> putPath(struct, ALTERNATE_VECTOR, path, queries));
    }

    static QueuePairAttributes decode(ByteBuffer struct, WvQueries queries) {
        // The flag for remote writes includes the one for local writes, which a query leaves out.
        int flags = struct.getInt(ACCESS_FLAGS) | LOCAL_WRITE;
        QueuePairAttributes result = QueuePairAttributes.empty()
                .with(
                        QueuePairAttribute.ACCESS,
                        RIGHTS.entrySet().stream()
                                .filter(right -> right.getKey() != Access.LOCAL_WRITE
                                        && (flags & right.getValue()) == right.getValue())
                                .map(Map.Entry::getKey)
                                .collect(Collectors.toSet()));
        for (Field field : FIELDS) {
            try {
                result = result.with(field.attribute, field.get(struct));
            } catch (IllegalArgumentException notSetInThisState) {
                // It is left out.
            }
        }
        for (Choice<?> choice : CHOICES) {
            result = choice.get(struct, result);
        }
        result = withPath(result, QueuePairAttribute.PATH, struct, VECTOR, queries);
        return withPath(result, QueuePairAttribute.ALTERNATE_PATH, struct, ALTERNATE_VECTOR, queries);
    }

    static QueuePairState state(ByteBuffer struct) {
        return STATE.get(struct, QueuePairAttributes.empty())
                .get(QueuePairAttribute.STATE)
                .orElse(QueuePairState.ERROR);
    }

    /** A route names its source by the GID itself, not by its index. */
    static void putPath(ByteBuffer struct, int at, AddressVector path, WvQueries queries) {
        Gid source = path.isGlobal() ? queries.gid(path.port(), path.sourceGidIndex()) : Gid.NONE;
        struct.put(at + ROUTE_VALID, (byte) (path.isGlobal() ? 1 : 0))
                .put(at + HOP_LIMIT, (byte) path.hopLimit())
                .put(at + TRAFFIC_CLASS, (byte) path.trafficClass())
                .putInt(at + FLOW_LABEL, Integer.reverseBytes(path.flowLabel()))
                .put(at + SOURCE_GID, source.toBytes())
                .put(at + PEER_GID, path.gid().toBytes())
                .putShort(at + PEER_LID, Short.reverseBytes((short) path.lid()))
                .put(at + SERVICE_LEVEL, (byte) path.serviceLevel())
                .put(at + PATH_BITS, (byte) path.sourcePathBits())
                .put(at + STATIC_RATE, (byte) path.staticRate())
                .put(at + PORT_NUMBER, (byte) path.port());
    }

    private static QueuePairAttributes withPath(
            QueuePairAttributes into,
            QueuePairAttribute<AddressVector> attribute,
            ByteBuffer struct,
            int at,
            WvQueries queries) {
        int port = struct.get(at + PORT_NUMBER) & 0xff;
        int lid = Character.reverseBytes(struct.getChar(at + PEER_LID));
        boolean global = struct.get(at + ROUTE_VALID) != 0;
        if (port == 0 || (lid == 0 && !global)) {
            return into;
        }
        AddressVector.Builder path = AddressVector.builder(port)
                .lid(lid)
                .serviceLevel(struct.get(at + SERVICE_LEVEL) & 0xf)
                .sourcePathBits(struct.get(at + PATH_BITS) & 0x7f)
                .staticRate(struct.get(at + STATIC_RATE) & 0xff)
                .hopLimit(struct.get(at + HOP_LIMIT) & 0xff)
                .trafficClass(struct.get(at + TRAFFIC_CLASS) & 0xff)
                .flowLabel(Integer.reverseBytes(struct.getInt(at + FLOW_LABEL)) & 0xfffff);
        if (global) {
            Gid source = gidAt(struct, at + SOURCE_GID);
            int index = queries.port(port).gids().stream()
                    .filter(entry -> entry.gid().equals(source))
                    .mapToInt(GidEntry::index)
                    .findFirst()
                    .orElse(0);
            path.global(gidAt(struct, at + PEER_GID), index);
        }
        return into.with(attribute, path.build());
    }

    private static Gid gidAt(ByteBuffer struct, int at) {
        return Gid.of(Arrays.copyOfRange(struct.array(), at, at + 16));
    }
}

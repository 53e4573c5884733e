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
    static final int SIZE = 248;
    static final int NUMBER = 104;
    static final int VECTOR_SIZE = 48;

    private static final int ACCESS_FLAGS = 128;
    private static final int VECTOR = 132;
    private static final int ALTERNATE_VECTOR = 180;
    private static final int ALTERNATE_MTU = 232;

    private static final int OPTION_ACCESS = 0x800;
    private static final int OPTION_PATH = 0x1000;
    private static final int OPTION_ALTERNATE_PATH = 0x2000;

    private static final int ROUTE_VALID = 0;
    private static final int HOP_LIMIT = 2;
    private static final int TRAFFIC_CLASS = 3;
    private static final int FLOW_LABEL = 4;
    private static final int SOURCE_GID = 8;
    private static final int PEER_GID = 24;
    private static final int PEER_LID = 42;
    private static final int SERVICE_LEVEL = 44;
    private static final int PATH_BITS = 45;
    private static final int STATIC_RATE = 46;
    private static final int PORT_NUMBER = 47;

    private static final Map<Access, Integer> RIGHTS =
            Map.of(Access.REMOTE_READ, 1, Access.REMOTE_WRITE, 0xA, Access.REMOTE_ATOMIC, 4, Access.LOCAL_WRITE, 8);

    private enum Form {
        BYTE,
        SHORT,
        INT,
        BIG_ENDIAN_INT
    }

    /** A number, with its bit among the options of {@code Modify}. A depth has eight bytes, of which four suffice. */
    private record Field(QueuePairAttribute<Integer> attribute, int option, int at, Form form) {
        void put(ByteBuffer struct, int value) {
            switch (form) {
                case BYTE -> struct.put(at, (byte) value);
                case SHORT -> struct.putShort(at, (short) value);
                case INT -> struct.putInt(at, value);
                case BIG_ENDIAN_INT -> struct.putInt(at, Integer.reverseBytes(value));
            }
        }

        int get(ByteBuffer struct) {
            return switch (form) {
                case BYTE -> struct.get(at) & 0xff;
                case SHORT -> struct.getChar(at);
                case INT -> struct.getInt(at);
                case BIG_ENDIAN_INT -> Integer.reverseBytes(struct.getInt(at));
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
            new Field(QueuePairAttribute.INITIATOR_DEPTH, 0x2, 72, Form.INT),
            new Field(QueuePairAttribute.RESPONDER_DEPTH, 0x4, 80, Form.INT),
            new Field(QueuePairAttribute.PEER_NUMBER, 0x40, 108, Form.BIG_ENDIAN_INT),
            new Field(QueuePairAttribute.QUEUE_KEY, 0x80, 112, Form.BIG_ENDIAN_INT),
            new Field(QueuePairAttribute.SEND_SEQUENCE_NUMBER, 0x100, 116, Form.BIG_ENDIAN_INT),
            new Field(QueuePairAttribute.RECEIVE_SEQUENCE_NUMBER, 0x200, 120, Form.BIG_ENDIAN_INT),
            new Field(QueuePairAttribute.PORT, 0x4000, VECTOR + PORT_NUMBER, Form.BYTE),
            new Field(QueuePairAttribute.MTU, 0, 228, Form.INT),
            new Field(QueuePairAttribute.PARTITION_KEY_INDEX, 0x8000, 236, Form.SHORT),
            new Field(QueuePairAttribute.ALTERNATE_PARTITION_KEY_INDEX, 0, 238, Form.SHORT),
            new Field(QueuePairAttribute.ACK_TIMEOUT, 0x10000, 240, Form.BYTE),
            new Field(QueuePairAttribute.ALTERNATE_ACK_TIMEOUT, 0, 241, Form.BYTE),
            new Field(QueuePairAttribute.RNR_TIMER, 0x20000, 242, Form.BYTE),
            new Field(QueuePairAttribute.RETRY_COUNT, 0x40000, 243, Form.BYTE),
            new Field(QueuePairAttribute.RNR_RETRY_COUNT, 0x80000, 244, Form.BYTE));

    private static final List<QueuePairState> STATES = List.of(
            QueuePairState.RESET,
            QueuePairState.INIT,
            QueuePairState.RTR,
            QueuePairState.RTS,
            QueuePairState.SQD,
            QueuePairState.SQE,
            QueuePairState.ERROR);

    private static final List<Choice<?>> CHOICES = List.of(
            new Choice<>(QueuePairAttribute.CURRENT_STATE, 0x8, 92, 0, STATES),
            new Choice<>(QueuePairAttribute.STATE, 0x10, 96, 0, STATES),
            new Choice<>(
                    QueuePairAttribute.MIGRATION_STATE,
                    0x20,
                    100,
                    1,
                    List.of(MigrationState.MIGRATED, MigrationState.REARM, MigrationState.ARMED)));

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
        int flags = struct.getInt(ACCESS_FLAGS);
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

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;
import static io.verbs4j.model.QueuePairAttribute.*;

import io.verbs4j.internal.ibverbs.Layouts.AhAttr;
import io.verbs4j.internal.ibverbs.Layouts.QpAttr;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Gid;
import io.verbs4j.model.MigrationState;
import io.verbs4j.model.QueuePairAttribute;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;

/** Writes and reads {@code ibv_qp_attr} and {@code ibv_ah_attr}. */
final class AttributeCodec {
    /** A field that holds a number of one, two or four bytes. */
    private record Field<T>(
            QueuePairAttribute<T> attribute,
            int mask,
            int offset,
            int width,
            ToIntFunction<T> encoder,
            java.util.function.IntFunction<T> decoder) {
        int write(QueuePairAttributes from, ByteBuffer attr) {
            Optional<T> value = from.get(attribute);
            if (value.isEmpty()) {
                return 0;
            }
            int number = encoder.applyAsInt(value.get());
            for (int i = 0; i < width; i++) {
                attr.put(offset + i, (byte) (number >>> (Byte.SIZE * i)));
            }
            return mask;
        }

        QueuePairAttributes read(ByteBuffer attr, QueuePairAttributes into) {
            int number = attr.getInt(offset) & (-1 >>> (Integer.SIZE - Byte.SIZE * width));
            try {
                return into.with(attribute, decoder.apply(number));
            } catch (IllegalArgumentException notSetInThisState) {
                return into;
            }
        }
    }

    private static final List<Field<?>> FIELDS = List.of(
            choice(STATE, IBV_QP_STATE, QpAttr.QP_STATE, Codes.STATES, QueuePairState.ERROR),
            choice(CURRENT_STATE, IBV_QP_CUR_STATE, QpAttr.CUR_QP_STATE, Codes.STATES, QueuePairState.ERROR),
            choice(
                    MIGRATION_STATE,
                    IBV_QP_PATH_MIG_STATE,
                    QpAttr.PATH_MIG_STATE,
                    Codes.MIGRATIONS,
                    MigrationState.MIGRATED),
            flag(NOTIFY_WHEN_DRAINED, IBV_QP_EN_SQD_ASYNC_NOTIFY, QpAttr.EN_SQD_ASYNC_NOTIFY),
            flag(DRAINING, 0, QpAttr.SQ_DRAINING),
            new Field<>(ACCESS, IBV_QP_ACCESS_FLAGS, QpAttr.QP_ACCESS_FLAGS, 4, Codes::flags, Codes::access),
            new Field<>(MTU, IBV_QP_PATH_MTU, QpAttr.PATH_MTU, 4, Codes::mtuCode, Codes::mtuBytes),
            number(PARTITION_KEY_INDEX, IBV_QP_PKEY_INDEX, QpAttr.PKEY_INDEX, 2),
            number(PORT, IBV_QP_PORT, QpAttr.PORT_NUM, 1),
            number(QUEUE_KEY, IBV_QP_QKEY, QpAttr.QKEY, 4),
            number(ACK_TIMEOUT, IBV_QP_TIMEOUT, QpAttr.TIMEOUT, 1),
            number(RETRY_COUNT, IBV_QP_RETRY_CNT, QpAttr.RETRY_CNT, 1),
            number(RNR_RETRY_COUNT, IBV_QP_RNR_RETRY, QpAttr.RNR_RETRY, 1),
            number(RNR_TIMER, IBV_QP_MIN_RNR_TIMER, QpAttr.MIN_RNR_TIMER, 1),
            number(RECEIVE_SEQUENCE_NUMBER, IBV_QP_RQ_PSN, QpAttr.RQ_PSN, 3),
            number(SEND_SEQUENCE_NUMBER, IBV_QP_SQ_PSN, QpAttr.SQ_PSN, 3),
            number(PEER_NUMBER, IBV_QP_DEST_QPN, QpAttr.DEST_QP_NUM, 3),
            number(INITIATOR_DEPTH, IBV_QP_MAX_QP_RD_ATOMIC, QpAttr.MAX_RD_ATOMIC, 1),
            number(RESPONDER_DEPTH, IBV_QP_MAX_DEST_RD_ATOMIC, QpAttr.MAX_DEST_RD_ATOMIC, 1),
            number(ALTERNATE_PARTITION_KEY_INDEX, IBV_QP_ALT_PATH, QpAttr.ALT_PKEY_INDEX, 2),
            number(ALTERNATE_ACK_TIMEOUT, IBV_QP_ALT_PATH, QpAttr.ALT_TIMEOUT, 1));

    static final int QUERY_MASK = FIELDS.stream().mapToInt(Field::mask).reduce(IBV_QP_AV, (a, b) -> a | b);

    private AttributeCodec() {}

    private static Field<Integer> number(QueuePairAttribute<Integer> attribute, int mask, int offset, int width) {
        return new Field<>(attribute, mask, offset, width, Integer::intValue, Integer::valueOf);
    }

    private static Field<Boolean> flag(QueuePairAttribute<Boolean> attribute, int mask, int offset) {
        return new Field<>(attribute, mask, offset, 1, set -> set ? 1 : 0, code -> code != 0);
    }

    private static <T> Field<T> choice(
            QueuePairAttribute<T> attribute, int mask, int offset, Map<T, Integer> codes, T fallback) {
        return new Field<>(
                attribute,
                mask,
                offset,
                4,
                value -> Codes.encode(codes, value),
                code -> Codes.decode(codes, code, fallback));
    }

    /** Fills a zeroed struct and returns its mask. */
    static int encode(QueuePairAttributes attributes, ByteBuffer attr) {
        int mask = 0;
        for (Field<?> field : FIELDS) {
            mask |= field.write(attributes, attr);
        }
        Optional<AddressVector> path = attributes.get(PATH);
        if (path.isPresent()) {
            putPath(attr, QpAttr.AH_ATTR, path.get());
            mask |= IBV_QP_AV;
        }
        Optional<AddressVector> alternate = attributes.get(ALTERNATE_PATH);
        if (alternate.isPresent()) {
            putPath(attr, QpAttr.ALT_AH_ATTR, alternate.get());
            attr.put(QpAttr.ALT_PORT_NUM, (byte) alternate.get().port());
            mask |= IBV_QP_ALT_PATH;
        }
        return mask;
    }

    /** Reads the fields that a mask names. */
    static QueuePairAttributes decode(ByteBuffer attr, int mask) {
        QueuePairAttributes result = QueuePairAttributes.empty();
        for (Field<?> field : FIELDS) {
            if ((field.mask & mask) != 0 || mask == QUERY_MASK) {
                result = field.read(attr, result);
            }
        }
        if ((mask & IBV_QP_AV) != 0) {
            // Soft-RoCE leaves the path's port at 0, and the connection manager leaves the queue pair's at 0.
            int port = attr.get(QpAttr.AH_ATTR + AhAttr.PORT_NUM) & 0xff;
            result = withPath(result, PATH, attr, QpAttr.AH_ATTR, port != 0 ? port : attr.get(QpAttr.PORT_NUM) & 0xff);
        }
        return (mask & IBV_QP_ALT_PATH) == 0
                ? result
                : withPath(result, ALTERNATE_PATH, attr, QpAttr.ALT_AH_ATTR, attr.get(QpAttr.ALT_PORT_NUM) & 0xff);
    }

    static void putPath(ByteBuffer attr, int at, AddressVector path) {
        attr.put(at + AhAttr.GRH__DGID, path.gid().toBytes())
                .putInt(at + AhAttr.GRH__FLOW_LABEL, path.flowLabel())
                .put(at + AhAttr.GRH__SGID_INDEX, (byte) path.sourceGidIndex())
                .put(at + AhAttr.GRH__HOP_LIMIT, (byte) path.hopLimit())
                .put(at + AhAttr.GRH__TRAFFIC_CLASS, (byte) path.trafficClass())
                .putShort(at + AhAttr.DLID, (short) path.lid())
                .put(at + AhAttr.SL, (byte) path.serviceLevel())
                .put(at + AhAttr.SRC_PATH_BITS, (byte) path.sourcePathBits())
                .put(at + AhAttr.STATIC_RATE, (byte) path.staticRate())
                .put(at + AhAttr.IS_GLOBAL, (byte) (path.isGlobal() ? 1 : 0))
                .put(at + AhAttr.PORT_NUM, (byte) path.port());
    }

    private static QueuePairAttributes withPath(
            QueuePairAttributes into, QueuePairAttribute<AddressVector> attribute, ByteBuffer attr, int at, int port) {
        return path(attr, at, port).map(path -> into.with(attribute, path)).orElse(into);
    }

    /** Reads an {@code ibv_ah_attr}, unless it leads nowhere. */
    static Optional<AddressVector> path(ByteBuffer attr, int at, int port) {
        Gid gid = attr.get(at + AhAttr.IS_GLOBAL) == 0 ? Gid.NONE : DeviceQueries.gidAt(attr, at + AhAttr.GRH__DGID);
        int lid = attr.getChar(at + AhAttr.DLID);
        if (port == 0 || (lid == 0 && gid.equals(Gid.NONE))) {
            return Optional.empty();
        }
        return Optional.of(AddressVector.builder(port)
                .lid(lid)
                .serviceLevel(attr.get(at + AhAttr.SL) & 0xf)
                .sourcePathBits(attr.get(at + AhAttr.SRC_PATH_BITS) & 0x7f)
                .staticRate(attr.get(at + AhAttr.STATIC_RATE) & 0xff)
                .global(gid, attr.get(at + AhAttr.GRH__SGID_INDEX) & 0xff)
                .hopLimit(attr.get(at + AhAttr.GRH__HOP_LIMIT) & 0xff)
                .trafficClass(attr.get(at + AhAttr.GRH__TRAFFIC_CLASS) & 0xff)
                .flowLabel(attr.getInt(at + AhAttr.GRH__FLOW_LABEL) & 0xfffff)
                .build());
    }
}

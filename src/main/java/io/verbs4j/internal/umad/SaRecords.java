package io.verbs4j.internal.umad;

import static io.verbs4j.internal.umad.MadConstants.*;

import io.verbs4j.internal.umad.MadLayouts.ManagerFields;
import io.verbs4j.internal.umad.MadLayouts.NodeFields;
import io.verbs4j.internal.umad.MadLayouts.PathFields;
import io.verbs4j.internal.umad.MadLayouts.SaPacket;
import io.verbs4j.internal.umad.MadLayouts.SwitchFields;
import io.verbs4j.model.Gid;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.SubnetManager;
import io.verbs4j.model.SubnetNode;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Writes requests and reads records. A record that is too short or out of range gives an {@link RdmaException}. */
final class SaRecords {
    private SaRecords() {}

    private static ByteBuffer request(int method, int attribute, long mask) {
        return ByteBuffer.allocate(SaPacket.SIZE)
                .put(SaPacket.MAD_HDR__BASE_VERSION, (byte) UMAD_BASE_VERSION)
                .put(SaPacket.MAD_HDR__MGMT_CLASS, (byte) UMAD_CLASS_SUBN_ADM)
                .put(SaPacket.MAD_HDR__CLASS_VERSION, (byte) UMAD_SA_CLASS_VERSION)
                .put(SaPacket.MAD_HDR__METHOD, (byte) method)
                .putShort(SaPacket.MAD_HDR__ATTR_ID, (short) attribute)
                .putLong(SaPacket.COMP_MASK, mask);
    }

    static ByteBuffer tableRequest(int attribute) {
        return request(UMAD_SA_METHOD_GET_TABLE, attribute, 0);
    }

    static ByteBuffer managerRequest(int lid) {
        return request(UMAD_METHOD_GET, UMAD_SA_ATTR_SM_INFO_REC, MATCH_MANAGER_LID)
                .putShort(SaPacket.DATA + ManagerFields.LID, (short) lid);
    }

    static ByteBuffer nodeRequest(int lid) {
        return request(UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC, MATCH_NODE_LID)
                .putShort(SaPacket.DATA + NodeFields.LID, (short) lid);
    }

    static ByteBuffer pathRequest(int source, int destination) {
        return pathRequest(MATCH_PATH_LIDS)
                .putShort(SaPacket.DATA + PathFields.SLID, (short) source)
                .putShort(SaPacket.DATA + PathFields.DLID, (short) destination);
    }

    static ByteBuffer pathRequest(Gid source, Gid destination) {
        return pathRequest(MATCH_PATH_GIDS)
                .put(SaPacket.DATA + PathFields.SGID, source.toBytes())
                .put(SaPacket.DATA + PathFields.DGID, destination.toBytes());
    }

    /** A connection needs a path that its acknowledgements can take back. */
    private static ByteBuffer pathRequest(long ends) {
        return request(UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, ends | MATCH_ONE_REVERSIBLE_PATH)
                .put(SaPacket.DATA + PathFields.REVERSIBLE_NUMPATH, (byte) (IBV_PATH_RECORD_REVERSIBLE | 1));
    }

    static SubnetManager manager(ByteBuffer record) {
        checkLength(record, ManagerFields.PAD, "manager");
        int priorityAndState = record.get(ManagerFields.SM_INFO__PRI_STATE) & 0xff;
        return new SubnetManager(
                record.getChar(ManagerFields.LID),
                record.getLong(ManagerFields.SM_INFO__GUID),
                priorityAndState >> 4,
                switch (priorityAndState & 0xf) {
                    case IB_SMINFO_STATE_NOTACTIVE -> SubnetManager.State.NOT_ACTIVE;
                    case IB_SMINFO_STATE_DISCOVERING -> SubnetManager.State.DISCOVERING;
                    case IB_SMINFO_STATE_STANDBY -> SubnetManager.State.STANDBY;
                    case IB_SMINFO_STATE_MASTER -> SubnetManager.State.MASTER;
                    default -> SubnetManager.State.UNKNOWN;
                },
                Integer.toUnsignedLong(record.getInt(ManagerFields.SM_INFO__ACT_COUNT)));
    }

    static SubnetNode node(ByteBuffer record) {
        checkLength(record, NodeFields.PAD, "node");
        int portAndVendor = record.getInt(NodeFields.NODE_INFO__PORT_NUM_VENDOR_ID);
        return new SubnetNode(
                record.getChar(NodeFields.LID),
                switch (record.get(NodeFields.NODE_INFO__NODE_TYPE)) {
                    case IB_NODE_TYPE_CA -> SubnetNode.Type.ADAPTER;
                    case IB_NODE_TYPE_SWITCH -> SubnetNode.Type.SWITCH;
                    case IB_NODE_TYPE_ROUTER -> SubnetNode.Type.ROUTER;
                    default -> SubnetNode.Type.UNKNOWN;
                },
                record.getLong(NodeFields.NODE_INFO__NODE_GUID),
                record.getLong(NodeFields.NODE_INFO__PORT_GUID),
                portAndVendor >>> 24,
                record.get(NodeFields.NODE_INFO__NUM_PORTS) & 0xff,
                portAndVendor & 0xffffff,
                record.getChar(NodeFields.NODE_INFO__DEVICE_ID),
                text(record, NodeFields.NODE_DESC, NodeFields.PAD - NodeFields.NODE_DESC));
    }

    /** Returns the highest LID that a switch forwards to. */
    static int highestLid(ByteBuffer record) {
        checkLength(record, SwitchFields.SWITCH_INFO__LIN_TOP + Short.BYTES, "switch");
        return record.getChar(SwitchFields.SWITCH_INFO__LIN_TOP);
    }

    static PathRecord path(ByteBuffer record) {
        checkLength(record, PathFields.SIZE, "path");
        int mtuCode = record.get(PathFields.MTU) & UMAD_SA_RATE_MTU_PKT_LIFE_MASK;
        if (mtuCode < IBV_MTU_256 || mtuCode > IBV_MTU_4096) {
            throw malformed("a path with the MTU code " + mtuCode);
        }
        int flowAndHops = record.getInt(PathFields.FLOWLABEL_HOPLIMIT);
        return new PathRecord(
                gid(record, PathFields.SGID),
                record.getChar(PathFields.SLID),
                gid(record, PathFields.DGID),
                record.getChar(PathFields.DLID),
                record.getChar(PathFields.PKEY),
                record.getChar(PathFields.QOSCLASS_SL) & 0xf,
                128 << mtuCode,
                record.get(PathFields.RATE) & UMAD_SA_RATE_MTU_PKT_LIFE_MASK,
                record.get(PathFields.PACKETLIFETIME) & UMAD_SA_RATE_MTU_PKT_LIFE_MASK,
                flowAndHops & 0xff,
                record.get(PathFields.TCLASS) & 0xff,
                (flowAndHops >> 8) & 0xfffff);
    }

    private static Gid gid(ByteBuffer record, int offset) {
        byte[] bytes = new byte[16];
        record.get(offset, bytes);
        return Gid.of(bytes);
    }

    /** Reads text that ends at a zero, or else fills its field. */
    static String text(ByteBuffer from, int offset, int size) {
        int length = 0;
        while (length < size && from.get(offset + length) != 0) {
            length++;
        }
        return StandardCharsets.UTF_8.decode(from.slice(offset, length)).toString();
    }

    private static void checkLength(ByteBuffer record, int least, String kind) {
        if (record.limit() < least) {
            throw malformed("a " + kind + " record of " + record.limit() + " bytes, where " + least + " are needed");
        }
    }

    static RdmaException malformed(String what) {
        return new RdmaException(
                RdmaException.Reason.OTHER,
                "the subnet administrator sent " + what + ". Check the subnet manager's log");
    }
}

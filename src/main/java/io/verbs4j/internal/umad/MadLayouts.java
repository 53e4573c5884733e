package io.verbs4j.internal.umad;

import io.verbs4j.internal.os.CName;

/** Offsets in libibumad's port, and in what travels to and from the administrator, which is big-endian. */
final class MadLayouts {
    private MadLayouts() {}

    @CName("umad_port")
    static final class UmadPort {
        static final int CA_NAME = 0;
        static final int PORTNUM = 20;
        static final int BASE_LID = 24;
        static final int SM_LID = 32;
        static final int SM_SL = 36;
        static final int STATE = 40;
        static final int GID_PREFIX = 56;
        static final int PORT_GUID = 64;
        static final int PKEYS_SIZE = 72;
        static final int PKEYS = 80;
        static final int LINK_LAYER = 88;
        static final int SIZE = 112;

        private UmadPort() {}
    }

    @CName("umad_sa_packet")
    static final class SaPacket {
        static final int MAD_HDR__BASE_VERSION = 0;
        static final int MAD_HDR__MGMT_CLASS = 1;
        static final int MAD_HDR__CLASS_VERSION = 2;
        static final int MAD_HDR__METHOD = 3;
        static final int MAD_HDR__STATUS = 4;
        static final int MAD_HDR__TID = 8;
        static final int MAD_HDR__ATTR_ID = 16;
        static final int ATTR_OFFSET = 44;
        static final int COMP_MASK = 48;
        static final int DATA = 56;
        static final int SIZE = 256;

        private SaPacket() {}
    }

    /** The record ends where the C struct's padding begins. */
    @CName("_ib_node_record_t")
    static final class NodeFields {
        static final int LID = 0;
        static final int NODE_INFO__NODE_TYPE = 6;
        static final int NODE_INFO__NUM_PORTS = 7;
        static final int NODE_INFO__NODE_GUID = 16;
        static final int NODE_INFO__PORT_GUID = 24;
        static final int NODE_INFO__DEVICE_ID = 34;
        static final int NODE_INFO__PORT_NUM_VENDOR_ID = 40;
        static final int NODE_DESC = 44;
        static final int PAD = 108;

        private NodeFields() {}
    }

    @CName("_ib_sminfo_record")
    static final class ManagerFields {
        static final int LID = 0;
        static final int SM_INFO__GUID = 4;
        static final int SM_INFO__ACT_COUNT = 20;
        static final int SM_INFO__PRI_STATE = 24;
        static final int PAD = 25;

        private ManagerFields() {}
    }

    @CName("_ib_switch_info_record")
    static final class SwitchFields {
        static final int SWITCH_INFO__LIN_TOP = 10;

        private SwitchFields() {}
    }

    @CName("ibv_path_record")
    static final class PathFields {
        static final int DGID = 8;
        static final int SGID = 24;
        static final int DLID = 40;
        static final int SLID = 42;
        static final int FLOWLABEL_HOPLIMIT = 44;
        static final int TCLASS = 48;
        static final int REVERSIBLE_NUMPATH = 49;
        static final int PKEY = 50;
        static final int QOSCLASS_SL = 52;
        static final int MTU = 54;
        static final int RATE = 55;
        static final int PACKETLIFETIME = 56;
        static final int SIZE = 64;

        private PathFields() {}
    }
}

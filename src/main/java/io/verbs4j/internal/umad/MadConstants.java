package io.verbs4j.internal.umad;

/** Numbers from the headers of libibumad, libibverbs and OpenSM, under their C names where they have one. */
final class MadConstants {
    static final int IBV_PORT_INIT = 2;
    static final int IBV_PORT_ACTIVE = 4;
    static final int IBV_PATH_RECORD_REVERSIBLE = 0x80;
    static final int IB_LID_UCAST_END_HO = 0xbfff;
    static final int PARTITION_BITS = 0x7fff;
    static final int DEFAULT_PARTITION = 0x7fff;

    static final int IB_NODE_TYPE_CA = 1;
    static final int IB_NODE_TYPE_SWITCH = 2;
    static final int IB_NODE_TYPE_ROUTER = 3;
    static final int IB_SMINFO_STATE_NOTACTIVE = 0;
    static final int IB_SMINFO_STATE_DISCOVERING = 1;
    static final int IB_SMINFO_STATE_STANDBY = 2;
    static final int IB_SMINFO_STATE_MASTER = 3;
    static final int IBV_MTU_256 = 1;
    static final int IBV_MTU_4096 = 5;

    static final int UMAD_CA_NAME_LEN = 20;
    static final int UMAD_BASE_VERSION = 1;
    static final int UMAD_RMPP_VERSION = 1;
    static final int UMAD_QKEY = 0x80010000;
    static final int UMAD_CLASS_SUBN_ADM = 3;
    static final int UMAD_SA_CLASS_VERSION = 2;
    static final int UMAD_METHOD_GET = 1;
    static final int UMAD_SA_METHOD_GET_TABLE = 0x12;
    static final int UMAD_METHOD_RESP_MASK = 0x80;
    static final int UMAD_SA_RATE_MTU_PKT_LIFE_MASK = 0x3f;

    static final int UMAD_STATUS_BUSY = 1;
    static final int UMAD_STATUS_REDIRECT = 2;
    static final int UMAD_STATUS_INVALID_FIELD_MASK = 0x1c;

    // The administrator's own statuses, in the upper byte.
    static final int UMAD_SA_STATUS_NO_RESOURCES = 1;
    static final int UMAD_SA_STATUS_NO_RECORDS = 3;
    static final int UMAD_SA_STATUS_INVALID_GID = 5;
    static final int UMAD_SA_STATUS_REQ_DENIED = 7;

    static final int UMAD_SA_ATTR_NODE_REC = 0x11;
    static final int UMAD_SA_ATTR_SWITCH_INFO_REC = 0x14;
    static final int UMAD_SA_ATTR_SM_INFO_REC = 0x18;
    static final int UMAD_SA_ATTR_PATH_REC = 0x35;

    // A query's mask has one bit for each field that records must match.
    static final long MATCH_NODE_LID = 1L;
    static final long MATCH_MANAGER_LID = 1L;
    static final long MATCH_PATH_GIDS = 0xcL;
    static final long MATCH_PATH_LIDS = 0x30L;
    static final long MATCH_ONE_REVERSIBLE_PATH = 0x1800L;

    private MadConstants() {}
}

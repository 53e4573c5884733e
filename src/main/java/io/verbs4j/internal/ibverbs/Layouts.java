package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.os.CName;

/**
 * Sizes and field offsets of the C structs on 64-bit Linux. A field has its C name in capitals, with two underscores for
 * a dot; the layout probe checks each against the distribution's headers by that name.
 */
final class Layouts {
    private Layouts() {}

    @CName("ibv_device")
    static final class IbvDevice {
        static final int NAME = 24;
        static final int DEV_PATH = 152;
        static final int TRANSPORT_TYPE = 20;

        private IbvDevice() {}
    }

    @CName("ibv_context")
    static final class IbvContext {
        static final int DEVICE = 0;
        static final int OPS__POLL_CQ = 96;
        static final int OPS__REQ_NOTIFY_CQ = 104;
        static final int OPS__POST_SRQ_RECV = 168;
        static final int OPS__POST_SEND = 208;
        static final int OPS__POST_RECV = 216;
        static final int OPS__ALLOC_MW = 64;
        static final int OPS__DEALLOC_MW = 80;
        static final int CMD_FD = 264;
        static final int ASYNC_FD = 268;
        static final int NUM_COMP_VECTORS = 272;

        private IbvContext() {}
    }

    @CName("ibv_device_attr")
    static final class DeviceAttr {
        static final int SIZE = 232;
        static final int FW_VER = 0;
        static final int NODE_GUID = 64;
        static final int MAX_MR_SIZE = 80;
        static final int VENDOR_ID = 96;
        static final int VENDOR_PART_ID = 100;
        static final int MAX_QP = 108;
        static final int MAX_QP_WR = 112;
        static final int DEVICE_CAP_FLAGS = 116;
        static final int MAX_SGE = 120;
        static final int MAX_SGE_RD = 124;
        static final int MAX_CQ = 128;
        static final int MAX_CQE = 132;
        static final int MAX_MR = 136;
        static final int MAX_PD = 140;
        static final int MAX_QP_RD_ATOM = 144;
        static final int MAX_QP_INIT_RD_ATOM = 156;
        static final int ATOMIC_CAP = 164;
        static final int MAX_MW = 176;
        static final int MAX_MCAST_GRP = 188;
        static final int MAX_AH = 200;
        static final int MAX_SRQ = 212;
        static final int MAX_SRQ_WR = 216;
        static final int MAX_SRQ_SGE = 220;
        static final int MAX_PKEYS = 224;
        static final int PHYS_PORT_CNT = 227;

        private DeviceAttr() {}
    }

    @CName("ibv_port_attr")
    static final class PortAttr {
        static final int STATE = 0;
        static final int MAX_MTU = 4;
        static final int ACTIVE_MTU = 8;
        static final int GID_TBL_LEN = 12;
        static final int MAX_MSG_SZ = 20;
        static final int PKEY_TBL_LEN = 32;
        static final int LID = 34;
        static final int LINK_LAYER = 46;
        static final int FLAGS = 47;

        private PortAttr() {}
    }

    @CName("ibv_gid_entry")
    static final class IbvGidEntry {
        static final int SIZE = 32;
        static final int GID = 0;
        static final int GID_INDEX = 16;
        static final int PORT_NUM = 20;
        static final int GID_TYPE = 24;

        private IbvGidEntry() {}
    }

    @CName("ibv_mr")
    static final class IbvMr {
        static final int LKEY = 36;
        static final int RKEY = 40;

        private IbvMr() {}
    }

    @CName("ibv_mw")
    static final class IbvMw {
        static final int RKEY = 16;

        private IbvMw() {}
    }

    @CName("ibv_comp_channel")
    static final class CompChannel {
        static final int FD = 8;
        static final int REFCNT = 12;

        private CompChannel() {}
    }

    @CName("ibv_qp")
    static final class IbvQp {
        static final int QP_NUM = 52;

        private IbvQp() {}
    }

    @CName("ibv_async_event")
    static final class AsyncEvent {
        static final int SIZE = 16;
        static final int ELEMENT = 0;
        static final int EVENT_TYPE = 8;

        private AsyncEvent() {}
    }

    @CName("ibv_wc")
    static final class IbvWc {
        static final int SIZE = 48;
        static final int WR_ID = 0;
        static final int STATUS = 8;
        static final int OPCODE = 12;
        static final int VENDOR_ERR = 16;
        static final int BYTE_LEN = 20;
        static final int IMM_DATA = 24;
        static final int QP_NUM = 28;
        static final int SRC_QP = 32;
        static final int WC_FLAGS = 36;
        static final int SLID = 42;
        static final int SL = 44;

        private IbvWc() {}
    }

    @CName("ibv_send_wr")
    static final class SendWr {
        static final int SIZE = 128;
        static final int WR_ID = 0;
        static final int NUM_SGE = 24;
        static final int OPCODE = 28;
        static final int SEND_FLAGS = 32;
        static final int IMM_DATA = 36;
        static final int WR__RDMA__REMOTE_ADDR = 40;
        static final int WR__RDMA__RKEY = 48;
        static final int WR__ATOMIC__REMOTE_ADDR = 40;
        static final int WR__ATOMIC__COMPARE_ADD = 48;
        static final int WR__ATOMIC__SWAP = 56;
        static final int WR__ATOMIC__RKEY = 64;
        static final int WR__UD__AH = 40;
        static final int WR__UD__REMOTE_QPN = 48;
        static final int WR__UD__REMOTE_QKEY = 52;
        static final int BIND_MW__MW = 80;
        static final int BIND_MW__RKEY = 88;
        static final int BIND_MW__BIND_INFO__MR = 96;
        static final int BIND_MW__BIND_INFO__ADDR = 104;
        static final int BIND_MW__BIND_INFO__LENGTH = 112;
        static final int BIND_MW__BIND_INFO__MW_ACCESS_FLAGS = 120;

        private SendWr() {}
    }

    @CName("ibv_recv_wr")
    static final class RecvWr {
        static final int SIZE = 32;
        static final int WR_ID = 0;
        static final int NUM_SGE = 24;

        private RecvWr() {}
    }

    @CName("ibv_qp_cap")
    static final class QpCap {
        static final int MAX_SEND_WR = 0;
        static final int MAX_RECV_WR = 4;
        static final int MAX_SEND_SGE = 8;
        static final int MAX_RECV_SGE = 12;
        static final int MAX_INLINE_DATA = 16;

        private QpCap() {}
    }

    @CName("ibv_qp_init_attr")
    static final class QpInitAttr {
        static final int SIZE = 64;
        static final int SEND_CQ = 8;
        static final int RECV_CQ = 16;
        static final int SRQ = 24;
        static final int CAP = 32;
        static final int QP_TYPE = 52;

        private QpInitAttr() {}
    }

    @CName("ibv_srq_attr")
    static final class SrqAttr {
        static final int SIZE = 12;
        static final int MAX_WR = 0;
        static final int MAX_SGE = 4;
        static final int SRQ_LIMIT = 8;

        private SrqAttr() {}
    }

    @CName("ibv_srq_init_attr")
    static final class SrqInitAttr {
        static final int SIZE = 24;
        static final int ATTR = 8;

        private SrqInitAttr() {}
    }

    @CName("ibv_ah_attr")
    static final class AhAttr {
        static final int SIZE = 32;
        static final int GRH__DGID = 0;
        static final int GRH__FLOW_LABEL = 16;
        static final int GRH__SGID_INDEX = 20;
        static final int GRH__HOP_LIMIT = 21;
        static final int GRH__TRAFFIC_CLASS = 22;
        static final int DLID = 24;
        static final int SL = 26;
        static final int SRC_PATH_BITS = 27;
        static final int STATIC_RATE = 28;
        static final int IS_GLOBAL = 29;
        static final int PORT_NUM = 30;

        private AhAttr() {}
    }

    @CName("ibv_qp_attr")
    static final class QpAttr {
        static final int SIZE = 144;
        static final int QP_STATE = 0;
        static final int CUR_QP_STATE = 4;
        static final int PATH_MTU = 8;
        static final int PATH_MIG_STATE = 12;
        static final int QKEY = 16;
        static final int RQ_PSN = 20;
        static final int SQ_PSN = 24;
        static final int DEST_QP_NUM = 28;
        static final int QP_ACCESS_FLAGS = 32;
        static final int CAP = 36;
        static final int AH_ATTR = 56;
        static final int ALT_AH_ATTR = 88;
        static final int PKEY_INDEX = 120;
        static final int ALT_PKEY_INDEX = 122;
        static final int EN_SQD_ASYNC_NOTIFY = 124;
        static final int SQ_DRAINING = 125;
        static final int MAX_RD_ATOMIC = 126;
        static final int MAX_DEST_RD_ATOMIC = 127;
        static final int MIN_RNR_TIMER = 128;
        static final int PORT_NUM = 129;
        static final int TIMEOUT = 130;
        static final int RETRY_CNT = 131;
        static final int RNR_RETRY = 132;
        static final int ALT_PORT_NUM = 133;
        static final int ALT_TIMEOUT = 134;

        private QpAttr() {}
    }

    @CName("rdma_event_channel")
    static final class EventChannel {
        static final int FD = 0;

        private EventChannel() {}
    }

    @CName("rdma_cm_id")
    static final class CmId {
        static final int VERBS = 0;
        static final int ROUTE__ADDR__SRC_ADDR = 32;
        static final int ROUTE__ADDR__DST_ADDR = 160;
        static final int PORT_NUM = 348;

        private CmId() {}
    }

    @CName("rdma_conn_param")
    static final class ConnParam {
        static final int SIZE = 24;
        static final int PRIVATE_DATA = 0;
        static final int PRIVATE_DATA_LEN = 8;
        static final int RESPONDER_RESOURCES = 9;
        static final int INITIATOR_DEPTH = 10;
        static final int FLOW_CONTROL = 11;
        static final int RETRY_COUNT = 12;
        static final int RNR_RETRY_COUNT = 13;
        static final int SRQ = 14;
        static final int QP_NUM = 16;

        private ConnParam() {}
    }

    @CName("rdma_ud_param")
    static final class UdParam {
        static final int SIZE = 56;
        static final int AH_ATTR = 16;
        static final int QP_NUM = 48;
        static final int QKEY = 52;

        private UdParam() {}
    }

    @CName("rdma_cm_event")
    static final class CmEvent {
        static final int ID = 0;
        static final int LISTEN_ID = 8;
        static final int EVENT = 16;
        static final int STATUS = 20;
        static final int PARAM = 24;

        private CmEvent() {}
    }
}

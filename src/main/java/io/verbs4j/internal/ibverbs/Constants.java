package io.verbs4j.internal.ibverbs;

/** Constants of the C headers, under their own names. The layout probe checks each. */
final class Constants {
    static final int IBV_ACCESS_LOCAL_WRITE = 1;
    static final int IBV_ACCESS_REMOTE_WRITE = 2;
    static final int IBV_ACCESS_REMOTE_READ = 4;
    static final int IBV_ACCESS_REMOTE_ATOMIC = 8;
    static final int IBV_ACCESS_MW_BIND = 16;
    static final int IBV_ACCESS_ON_DEMAND = 64;
    static final int IBV_ACCESS_RELAXED_ORDERING = 1048576;

    static final int IBV_DEVICE_MEM_WINDOW_TYPE_2A = 8388608;
    static final int IBV_DEVICE_MEM_WINDOW_TYPE_2B = 16777216;
    static final int IBV_DEVICE_RC_RNR_NAK_GEN = 4096;
    static final int IBV_DEVICE_SRQ_RESIZE = 8192;
    static final int IBV_ATOMIC_NONE = 0;
    static final int IBV_ATOMIC_GLOB = 2;
    static final int IBV_TRANSPORT_IWARP = 1;
    static final int IBV_LINK_LAYER_ETHERNET = 2;
    static final int IBV_QPF_GRH_REQUIRED = 1;

    static final int IBV_PORT_DOWN = 1;
    static final int IBV_PORT_INIT = 2;
    static final int IBV_PORT_ARMED = 3;
    static final int IBV_PORT_ACTIVE = 4;
    static final int IBV_PORT_ACTIVE_DEFER = 5;
    static final int IBV_MTU_256 = 1;
    static final int IBV_MTU_4096 = 5;
    static final int IBV_GID_TYPE_ROCE_V1 = 1;
    static final int IBV_GID_TYPE_ROCE_V2 = 2;
    static final int IBV_MW_TYPE_2 = 2;

    static final int IBV_QPT_RC = 2;
    static final int IBV_QPT_UC = 3;
    static final int IBV_QPT_UD = 4;
    static final int IBV_QPS_RESET = 0;
    static final int IBV_QPS_INIT = 1;
    static final int IBV_QPS_RTR = 2;
    static final int IBV_QPS_RTS = 3;
    static final int IBV_QPS_SQD = 4;
    static final int IBV_QPS_SQE = 5;
    static final int IBV_QPS_ERR = 6;
    static final int IBV_MIG_MIGRATED = 0;
    static final int IBV_MIG_REARM = 1;
    static final int IBV_MIG_ARMED = 2;

    static final int IBV_QP_STATE = 1;
    static final int IBV_QP_CUR_STATE = 2;
    static final int IBV_QP_EN_SQD_ASYNC_NOTIFY = 4;
    static final int IBV_QP_ACCESS_FLAGS = 8;
    static final int IBV_QP_PKEY_INDEX = 16;
    static final int IBV_QP_PORT = 32;
    static final int IBV_QP_QKEY = 64;
    static final int IBV_QP_AV = 128;
    static final int IBV_QP_PATH_MTU = 256;
    static final int IBV_QP_TIMEOUT = 512;
    static final int IBV_QP_RETRY_CNT = 1024;
    static final int IBV_QP_RNR_RETRY = 2048;
    static final int IBV_QP_RQ_PSN = 4096;
    static final int IBV_QP_MAX_QP_RD_ATOMIC = 8192;
    static final int IBV_QP_ALT_PATH = 16384;
    static final int IBV_QP_MIN_RNR_TIMER = 32768;
    static final int IBV_QP_SQ_PSN = 65536;
    static final int IBV_QP_MAX_DEST_RD_ATOMIC = 131072;
    static final int IBV_QP_PATH_MIG_STATE = 262144;
    static final int IBV_QP_DEST_QPN = 1048576;
    static final int IBV_SRQ_MAX_WR = 1;
    static final int IBV_SRQ_LIMIT = 2;

    static final int IBV_WR_RDMA_WRITE = 0;
    static final int IBV_WR_RDMA_WRITE_WITH_IMM = 1;
    static final int IBV_WR_SEND = 2;
    static final int IBV_WR_SEND_WITH_IMM = 3;
    static final int IBV_WR_RDMA_READ = 4;
    static final int IBV_WR_ATOMIC_CMP_AND_SWP = 5;
    static final int IBV_WR_ATOMIC_FETCH_AND_ADD = 6;
    static final int IBV_WR_LOCAL_INV = 7;
    static final int IBV_WR_BIND_MW = 8;
    static final int IBV_WR_SEND_WITH_INV = 9;
    static final int IBV_WR_ATOMIC_WRITE = 15;

    static final int IBV_SEND_FENCE = 1;
    static final int IBV_SEND_SIGNALED = 2;
    static final int IBV_SEND_SOLICITED = 4;
    static final int IBV_SEND_INLINE = 8;
    static final int IBV_WC_RECV = 128;
    static final int IBV_WC_RECV_RDMA_WITH_IMM = 129;
    static final int IBV_WC_GRH = 1;
    static final int IBV_WC_WITH_IMM = 2;
    static final int IBV_WC_WITH_INV = 8;

    static final int IBV_WC_SUCCESS = 0;
    static final int IBV_WC_LOC_LEN_ERR = 1;
    static final int IBV_WC_LOC_QP_OP_ERR = 2;
    static final int IBV_WC_LOC_PROT_ERR = 4;
    static final int IBV_WC_WR_FLUSH_ERR = 5;
    static final int IBV_WC_MW_BIND_ERR = 6;
    static final int IBV_WC_BAD_RESP_ERR = 7;
    static final int IBV_WC_LOC_ACCESS_ERR = 8;
    static final int IBV_WC_REM_INV_REQ_ERR = 9;
    static final int IBV_WC_REM_ACCESS_ERR = 10;
    static final int IBV_WC_REM_OP_ERR = 11;
    static final int IBV_WC_RETRY_EXC_ERR = 12;
    static final int IBV_WC_RNR_RETRY_EXC_ERR = 13;
    static final int IBV_WC_REM_ABORT_ERR = 16;

    static final int IBV_EVENT_CQ_ERR = 0;
    static final int IBV_EVENT_QP_FATAL = 1;
    static final int IBV_EVENT_QP_REQ_ERR = 2;
    static final int IBV_EVENT_QP_ACCESS_ERR = 3;
    static final int IBV_EVENT_COMM_EST = 4;
    static final int IBV_EVENT_SQ_DRAINED = 5;
    static final int IBV_EVENT_PATH_MIG = 6;
    static final int IBV_EVENT_PATH_MIG_ERR = 7;
    static final int IBV_EVENT_DEVICE_FATAL = 8;
    static final int IBV_EVENT_PORT_ACTIVE = 9;
    static final int IBV_EVENT_PORT_ERR = 10;
    static final int IBV_EVENT_LID_CHANGE = 11;
    static final int IBV_EVENT_PKEY_CHANGE = 12;
    static final int IBV_EVENT_SM_CHANGE = 13;
    static final int IBV_EVENT_SRQ_ERR = 14;
    static final int IBV_EVENT_SRQ_LIMIT_REACHED = 15;
    static final int IBV_EVENT_QP_LAST_WQE_REACHED = 16;
    static final int IBV_EVENT_CLIENT_REREGISTER = 17;
    static final int IBV_EVENT_GID_CHANGE = 18;

    static final int IBV_QP_INIT_ATTR_PD = 1;
    static final int IBV_QP_INIT_ATTR_SEND_OPS_FLAGS = 64;
    static final int IBV_QP_EX_WITH_ATOMIC_WRITE = 4096;
    static final int IBV_WC_EX_WITH_BYTE_LEN = 1;
    static final int IBV_WC_EX_WITH_IMM = 2;
    static final int IBV_WC_EX_WITH_QP_NUM = 4;
    static final int IBV_WC_EX_WITH_SRC_QP = 8;
    static final int IBV_WC_EX_WITH_SLID = 16;
    static final int IBV_WC_EX_WITH_SL = 32;
    static final int IBV_WC_EX_WITH_COMPLETION_TIMESTAMP = 128;
    static final int IBV_CQ_ATTR_MODERATE = 1;
    static final int IBV_VALUES_MASK_RAW_CLOCK = 1;

    static final int IBV_ODP_SUPPORT = 1;
    static final int IBV_ODP_SUPPORT_IMPLICIT = 2;
    static final int IBV_ODP_SUPPORT_SEND = 1;
    static final int IBV_ODP_SUPPORT_RECV = 2;
    static final int IBV_ODP_SUPPORT_WRITE = 4;
    static final int IBV_ODP_SUPPORT_READ = 8;
    static final int IBV_ODP_SUPPORT_ATOMIC = 16;
    static final int IBV_ODP_SUPPORT_SRQ_RECV = 32;
    static final int IBV_ADVISE_MR_ADVICE_PREFETCH = 0;
    static final int IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE = 1;
    static final int IBV_ADVISE_MR_FLAG_FLUSH = 1;

    static final int RDMA_PS_TCP = 262;
    static final int RDMA_PS_UDP = 273;
    static final int RDMA_OPTION_ID = 0;
    static final int RDMA_OPTION_ID_TOS = 0;
    static final int RDMA_CM_EVENT_ADDR_RESOLVED = 0;
    static final int RDMA_CM_EVENT_ADDR_ERROR = 1;
    static final int RDMA_CM_EVENT_ROUTE_RESOLVED = 2;
    static final int RDMA_CM_EVENT_ROUTE_ERROR = 3;
    static final int RDMA_CM_EVENT_CONNECT_REQUEST = 4;
    static final int RDMA_CM_EVENT_CONNECT_RESPONSE = 5;
    static final int RDMA_CM_EVENT_CONNECT_ERROR = 6;
    static final int RDMA_CM_EVENT_UNREACHABLE = 7;
    static final int RDMA_CM_EVENT_REJECTED = 8;
    static final int RDMA_CM_EVENT_ESTABLISHED = 9;
    static final int RDMA_CM_EVENT_DISCONNECTED = 10;
    static final int RDMA_CM_EVENT_DEVICE_REMOVAL = 11;
    static final int AF_INET6 = 10;

    private Constants() {}
}

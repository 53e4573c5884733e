package io.verbs4j.internal.ibverbs;

import com.sun.jna.Platform;
import io.verbs4j.internal.os.CName;

/** The structs of the extended verbs, named and checked as those of {@link Layouts} are. */
final class ExtendedLayouts {
    /** Some structs embed a {@code pthread_mutex_t}, which is 8 bytes longer there. */
    private static final boolean AARCH64 = Platform.isARM();

    private ExtendedLayouts() {}

    /** The end of an {@code ibv_context}. */
    @CName("ibv_context")
    static final class ContextEnd {
        static final int SIZE = AARCH64 ? 336 : 328;
        static final int ABI_COMPAT = AARCH64 ? 328 : 320;

        private ContextEnd() {}
    }

    /** It grows at its start and ends with the {@code ibv_context}, so these are the distances before that. */
    @CName("verbs_context")
    static final class VerbsContext {
        static final int SZ = 8;
        static final int CREATE_QP_EX = 56;
        static final int QUERY_DEVICE_EX = 104;
        static final int CREATE_CQ_EX = 120;
        static final int QUERY_RT_VALUES = 128;
        static final int MODIFY_CQ = 184;
        static final int ADVISE_MR = 312;

        private VerbsContext() {}
    }

    @CName("ibv_device_attr_ex")
    static final class DeviceAttrEx {
        static final int SIZE = 400;
        static final int ODP_CAPS__GENERAL_CAPS = 240;
        static final int ODP_CAPS__PER_TRANSPORT_CAPS__RC_ODP_CAPS = 248;
        static final int ODP_CAPS__PER_TRANSPORT_CAPS__UC_ODP_CAPS = 252;
        static final int ODP_CAPS__PER_TRANSPORT_CAPS__UD_ODP_CAPS = 256;
        static final int COMPLETION_TIMESTAMP_MASK = 264;
        static final int HCA_CORE_CLOCK = 272;
        static final int DEVICE_CAP_FLAGS_EX = 280;
        static final int CQ_MOD_CAPS__MAX_CQ_COUNT = 368;
        static final int CQ_MOD_CAPS__MAX_CQ_PERIOD = 370;

        private DeviceAttrEx() {}
    }

    /** It starts as an {@code ibv_qp_init_attr} does. */
    @CName("ibv_qp_init_attr_ex")
    static final class QpInitAttrEx {
        static final int SIZE = 136;
        static final int COMP_MASK = 60;
        static final int PD = 64;
        static final int SEND_OPS_FLAGS = 128;

        private QpInitAttrEx() {}
    }

    @CName("ibv_qp_ex")
    static final class QpEx {
        static final int WR_ID = AARCH64 ? 176 : 168;
        static final int WR_FLAGS = AARCH64 ? 184 : 176;
        static final int WR_START = AARCH64 ? 328 : 320;
        static final int WR_COMPLETE = AARCH64 ? 336 : 328;
        static final int WR_ABORT = AARCH64 ? 344 : 336;
        static final int WR_ATOMIC_WRITE = AARCH64 ? 352 : 344;

        private QpEx() {}
    }

    @CName("ibv_cq_init_attr_ex")
    static final class CqInitAttrEx {
        static final int SIZE = 56;
        static final int CQE = 0;
        static final int CHANNEL = 16;
        static final int COMP_VECTOR = 24;
        static final int WC_FLAGS = 32;

        private CqInitAttrEx() {}
    }

    @CName("ibv_cq_ex")
    static final class CqEx {
        static final int STATUS = AARCH64 ? 140 : 132;
        static final int WR_ID = AARCH64 ? 144 : 136;
        static final int START_POLL = AARCH64 ? 152 : 144;
        static final int END_POLL = AARCH64 ? 168 : 160;
        static final int READ_OPCODE = AARCH64 ? 176 : 168;
        static final int READ_VENDOR_ERR = AARCH64 ? 184 : 176;
        static final int READ_BYTE_LEN = AARCH64 ? 192 : 184;
        static final int READ_IMM_DATA = AARCH64 ? 200 : 192;
        static final int READ_QP_NUM = AARCH64 ? 208 : 200;
        static final int READ_SRC_QP = AARCH64 ? 216 : 208;
        static final int READ_WC_FLAGS = AARCH64 ? 224 : 216;
        static final int READ_SLID = AARCH64 ? 232 : 224;
        static final int READ_SL = AARCH64 ? 240 : 232;
        static final int READ_COMPLETION_TS = AARCH64 ? 256 : 248;

        private CqEx() {}
    }

    @CName("ibv_poll_cq_attr")
    static final class PollCqAttr {
        static final int SIZE = 4;

        private PollCqAttr() {}
    }

    @CName("ibv_modify_cq_attr")
    static final class ModifyCqAttr {
        static final int SIZE = 8;
        static final int ATTR_MASK = 0;
        static final int MODERATE__CQ_COUNT = 4;
        static final int MODERATE__CQ_PERIOD = 6;

        private ModifyCqAttr() {}
    }

    @CName("ibv_values_ex")
    static final class ValuesEx {
        static final int SIZE = 24;
        static final int COMP_MASK = 0;
        static final int RAW_CLOCK__TV_SEC = 8;
        static final int RAW_CLOCK__TV_NSEC = 16;

        private ValuesEx() {}
    }

    @CName("ibv_sge")
    static final class IbvSge {
        static final int SIZE = 16;
        static final int ADDR = 0;
        static final int LENGTH = 8;
        static final int LKEY = 12;

        private IbvSge() {}
    }
}

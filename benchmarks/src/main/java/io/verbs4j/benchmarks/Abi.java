package io.verbs4j.benchmarks;

/** The offsets and constants of libibverbs that the loops without the library need. A wrong one fails their counts. */
final class Abi {
    static final int QP_SEND_CQ = 24;
    static final int POLL_CQ = 96;
    static final int POST_SEND = 208;
    static final int POST_RECV = 216;
    static final int NEXT = 8;
    static final int SG_LIST = 16;
    static final int NUM_SGE = 24;
    static final int OPCODE = 28;
    static final int SEND_FLAGS = 32;
    static final int REMOTE_ADDR = 40;
    static final int RKEY = 48;
    static final int SEGMENT = 128;
    static final int STRIDE = 144;
    static final int COMPLETION_BYTES = 48;

    static final int WRITE = 0;
    static final int SEND = 2;
    static final int READ = 4;
    static final int SIGNALED = 2;
    static final int INLINE = 8;

    private Abi() {}
}

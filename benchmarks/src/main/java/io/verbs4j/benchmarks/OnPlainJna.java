package io.verbs4j.benchmarks;

import com.sun.jna.Function;
import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/**
 * The loops of {@link Posting} on plain JNA: {@code Function} for the calls and {@code Memory} for the structs. That is
 * JNA's quicker way; {@code Structure} would cost more.
 */
@State(Scope.Thread)
public class OnPlainJna {
    // Offsets in ibv_qp, ibv_context and the work requests. A wrong one would fail the count of completions.
    private static final int QP_SEND_CQ = 24;
    private static final int POLL_CQ = 96;
    private static final int POST_SEND = 208;
    private static final int POST_RECV = 216;
    private static final int NEXT = 8;
    private static final int SG_LIST = 16;
    private static final int NUM_SGE = 24;
    private static final int OPCODE = 28;
    private static final int SEND_FLAGS = 32;
    private static final int REMOTE_ADDR = 40;
    private static final int RKEY = 48;
    private static final int SEGMENT = 128;
    private static final int STRIDE = 144;
    private static final int COMPLETION_BYTES = 48;

    private static final int WRITE = 0;
    private static final int SEND = 2;
    private static final int SIGNALED = 2;
    private static final int INLINE = 8;

    private final Memory requests = new Memory((long) Lane.BATCH * STRIDE);
    private final Memory completions = new Memory((long) Lane.BATCH * COMPLETION_BYTES);
    private final Memory refused = new Memory(Long.BYTES);
    private Lane lane;
    private Pointer queuePair;
    private Pointer completionQueue;
    private Function poll;
    private Function postSend;
    private Function postReceive;

    @Setup
    public void open(Lane opened) {
        lane = opened;
        queuePair = new Pointer(lane.queuePair.unsafeHandle());
        completionQueue = queuePair.getPointer(QP_SEND_CQ);
        Pointer context = queuePair.getPointer(0);
        poll = Function.getFunction(context.getPointer(POLL_CQ));
        postSend = Function.getFunction(context.getPointer(POST_SEND));
        postReceive = Function.getFunction(context.getPointer(POST_RECV));
        requests.clear();
        for (long at = 0; at < requests.size(); at += STRIDE) {
            requests.setLong(at + SG_LIST, Pointer.nativeValue(requests) + at + SEGMENT);
            requests.setLong(
                    at + NEXT, at + STRIDE < requests.size() ? Pointer.nativeValue(requests) + at + STRIDE : 0);
        }
    }

    @Benchmark
    public int emptyPoll() {
        return poll.invokeInt(new Object[] {completionQueue, Lane.BATCH, completions});
    }

    @Benchmark
    public void postPoll() {
        postAndPoll(postSend, 1, WRITE, 0, Lane.BYTES);
    }

    @Benchmark
    @OperationsPerInvocation(Lane.BATCH)
    public void batch32() {
        postAndPoll(postSend, Lane.BATCH, WRITE, 0, Lane.BYTES);
    }

    @Benchmark
    public void receive() {
        describe((long) (Lane.BATCH - 1) * STRIDE, Lane.BYTES);
        submit(postReceive, 1);
    }

    @Benchmark
    public void inlineSend() {
        postAndPoll(postSend, 1, SEND, INLINE, Lane.INLINE_BYTES);
    }

    /** A batch is the tail of the linked requests. */
    private void postAndPoll(Function post, int count, int opcode, int flags, int bytes) {
        for (int i = Lane.BATCH - count; i < Lane.BATCH; i++) {
            long at = (long) i * STRIDE;
            describe(at, bytes);
            requests.setInt(at + OPCODE, opcode);
            requests.setInt(at + SEND_FLAGS, i == Lane.BATCH - 1 ? flags | SIGNALED : flags);
            if (opcode == WRITE) {
                requests.setLong(at + REMOTE_ADDR, lane.remote.address());
                requests.setInt(at + RKEY, lane.remote.key());
            }
        }
        submit(post, count);
    }

    private void describe(long at, int bytes) {
        requests.setLong(at, at);
        requests.setInt(at + NUM_SGE, 1);
        requests.setLong(at + SEGMENT, lane.buffer.address());
        requests.setLong(at + SEGMENT + Long.BYTES, bytes | ((long) lane.region.localKey() << Integer.SIZE));
    }

    private void submit(Function post, int count) {
        long first = Pointer.nativeValue(requests) + (long) (Lane.BATCH - count) * STRIDE;
        InC.expect(0, post.invokeInt(new Object[] {queuePair, first, refused}));
        InC.expect(1, emptyPoll());
        InC.expect(0, completions.getInt(Long.BYTES));
    }
}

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
    private final Memory requests = new Memory((long) Lane.BATCH * Abi.STRIDE);
    private final Memory completions = new Memory((long) Lane.BATCH * Abi.COMPLETION_BYTES);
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
        completionQueue = queuePair.getPointer(Abi.QP_SEND_CQ);
        Pointer context = queuePair.getPointer(0);
        poll = Function.getFunction(context.getPointer(Abi.POLL_CQ));
        postSend = Function.getFunction(context.getPointer(Abi.POST_SEND));
        postReceive = Function.getFunction(context.getPointer(Abi.POST_RECV));
        requests.clear();
        for (long at = 0; at < requests.size(); at += Abi.STRIDE) {
            requests.setLong(at + Abi.SG_LIST, Pointer.nativeValue(requests) + at + Abi.SEGMENT);
            requests.setLong(
                    at + Abi.NEXT,
                    at + Abi.STRIDE < requests.size() ? Pointer.nativeValue(requests) + at + Abi.STRIDE : 0);
        }
    }

    @Benchmark
    public int emptyPoll() {
        return poll.invokeInt(new Object[] {completionQueue, Lane.BATCH, completions});
    }

    @Benchmark
    public void postPoll() {
        postAndPoll(postSend, 1, Abi.WRITE, 0, Lane.BYTES);
    }

    @Benchmark
    @OperationsPerInvocation(Lane.BATCH)
    public void batch32() {
        postAndPoll(postSend, Lane.BATCH, Abi.WRITE, 0, Lane.BYTES);
    }

    @Benchmark
    public void receive() {
        describe((long) (Lane.BATCH - 1) * Abi.STRIDE, Lane.BYTES);
        submit(postReceive, 1);
    }

    @Benchmark
    public void inlineSend() {
        postAndPoll(postSend, 1, Abi.SEND, Abi.INLINE, Lane.INLINE_BYTES);
    }

    /** A batch is the tail of the linked requests. */
    private void postAndPoll(Function post, int count, int opcode, int flags, int bytes) {
        for (int i = Lane.BATCH - count; i < Lane.BATCH; i++) {
            long at = (long) i * Abi.STRIDE;
            describe(at, bytes);
            requests.setInt(at + Abi.OPCODE, opcode);
            requests.setInt(at + Abi.SEND_FLAGS, i == Lane.BATCH - 1 ? flags | Abi.SIGNALED : flags);
            if (opcode == Abi.WRITE) {
                requests.setLong(at + Abi.REMOTE_ADDR, lane.remote.address());
                requests.setInt(at + Abi.RKEY, lane.remote.key());
            }
        }
        submit(post, count);
    }

    private void describe(long at, int bytes) {
        requests.setLong(at, at);
        requests.setInt(at + Abi.NUM_SGE, 1);
        requests.setLong(at + Abi.SEGMENT, lane.buffer.address());
        requests.setLong(at + Abi.SEGMENT + Long.BYTES, bytes | ((long) lane.region.localKey() << Integer.SIZE));
    }

    private void submit(Function post, int count) {
        long first = Pointer.nativeValue(requests) + (long) (Lane.BATCH - count) * Abi.STRIDE;
        InC.expect(0, post.invokeInt(new Object[] {queuePair, first, refused}));
        InC.expect(1, emptyPoll());
        InC.expect(0, completions.getInt(Long.BYTES));
    }
}

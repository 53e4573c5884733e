package io.verbs4j.benchmarks;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.Type;
import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.model.RemoteBuffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The floor for any Java binding: the library's native calls, on requests that are written once, with no check, no lock
 * and no callback. The library must not touch the queue pair meanwhile.
 */
final class BareQueue {
    private static final Invoker INVOKER = Invoker.getInstance();
    private static final CallContext CALL = CallContext.getCallContext(
            Type.SINT64, new Type[] {Type.SINT64, Type.SINT64, Type.SINT64}, CallingConvention.DEFAULT, false);

    /** A batch is the tail of the linked requests. Behind them lie a receive, a refused request, and the completions. */
    private static final int RECEIVE = Lane.BATCH * Abi.STRIDE;

    private static final int REFUSED = RECEIVE + Abi.STRIDE;
    private static final int COMPLETIONS = REFUSED + Long.BYTES;

    private final Memory memory = new Memory(COMPLETIONS + Lane.BATCH * Abi.COMPLETION_BYTES);
    private final ByteBuffer bytes = memory.getByteBuffer(0, memory.size()).order(ByteOrder.nativeOrder());
    private final long address = Pointer.nativeValue(memory);
    private final long queuePair;
    private final long completionQueue;
    private final long poll;
    private final long postSend;
    private final long postReceive;

    BareQueue(QueuePair pair, MemoryRegion local, RemoteBuffer remote, int opcode, int flags, int length) {
        queuePair = pair.unsafeHandle();
        completionQueue = new Pointer(queuePair).getLong(Abi.QP_SEND_CQ);
        Pointer context = new Pointer(queuePair).getPointer(0);
        poll = context.getLong(Abi.POLL_CQ);
        postSend = context.getLong(Abi.POST_SEND);
        postReceive = context.getLong(Abi.POST_RECV);
        memory.clear();
        for (int at = 0; at <= RECEIVE; at += Abi.STRIDE) {
            boolean last = at + Abi.STRIDE >= RECEIVE;
            bytes.putLong(at + Abi.NEXT, last ? 0 : address + at + Abi.STRIDE)
                    .putLong(at + Abi.SG_LIST, address + at + Abi.SEGMENT)
                    .putInt(at + Abi.NUM_SGE, 1)
                    .putInt(at + Abi.OPCODE, opcode)
                    .putInt(at + Abi.SEND_FLAGS, last ? flags | Abi.SIGNALED : flags)
                    .putLong(at + Abi.REMOTE_ADDR, remote.address())
                    .putInt(at + Abi.RKEY, remote.key())
                    .putLong(at + Abi.SEGMENT, local.buffer().address())
                    .putInt(at + Abi.SEGMENT + Long.BYTES, length)
                    .putInt(at + Abi.SEGMENT + Long.BYTES + Integer.BYTES, local.localKey());
        }
    }

    /** Posts some requests, of which the last is signaled. */
    void post(int count) {
        postFrom(postSend, RECEIVE - count * Abi.STRIDE);
    }

    void signalLast(boolean signal) {
        int at = RECEIVE - Abi.STRIDE + Abi.SEND_FLAGS;
        bytes.putInt(at, signal ? bytes.getInt(at) | Abi.SIGNALED : bytes.getInt(at) & ~Abi.SIGNALED);
    }

    void postReceive() {
        postFrom(postReceive, RECEIVE);
    }

    private void postFrom(long function, int first) {
        if ((int) INVOKER.invokeL3(CALL, function, queuePair, address + first, address + REFUSED) != 0) {
            throw new IllegalStateException("the device refused a request");
        }
    }

    /** Returns the number of completions. A failure flushes all after it, so only the last one's status is read. */
    int poll() {
        int count = (int) INVOKER.invokeL3(CALL, poll, completionQueue, Lane.BATCH, address + COMPLETIONS);
        if (count != 0 && bytes.getInt(COMPLETIONS + (count - 1) * Abi.COMPLETION_BYTES + Long.BYTES) != 0) {
            throw new IllegalStateException("a request failed");
        }
        return count;
    }
}

package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.LinkedRequests;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.NativeWindow;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Access;
import java.util.Set;

/** Staged {@code WV_SEND_REQUEST}s. All that goes on the wire is big-endian here. */
final class WvSendChain extends LinkedRequests implements SendChain {
    private static final int SIZE = 72; // C: sizeof(WV_SEND_REQUEST)
    private static final int ID = 0; // C: WV_SEND_REQUEST.WrId
    private static final int COUNT_AND_OPCODE = 24; // C: PAIR(WV_SEND_REQUEST,nSge,Opcode)
    private static final int FLAGS_AND_IMMEDIATE = 32; // C: PAIR(WV_SEND_REQUEST,Flags,ImmediateData)
    private static final int ADDRESS = 40; // C: WV_SEND_REQUEST.Wr.Rdma.RemoteAddress
    private static final int KEY = 48; // C: WV_SEND_REQUEST.Wr.Rdma.Rkey
    private static final int COMPARE = 56; // C: WV_SEND_REQUEST.Wr.CompareExchange.Compare
    private static final int EXCHANGE = 64; // C: WV_SEND_REQUEST.Wr.CompareExchange.Exchange
    private static final int ADDEND = 56; // C: WV_SEND_REQUEST.Wr.FetchAdd.Add
    private static final int ADDRESS_HANDLE = 40; // C: WV_SEND_REQUEST.Wr.Datagram.AhKey
    // C: PAIR(WV_SEND_REQUEST,Wr.Datagram.DestinationQpn,Wr.Datagram.DestinationQkey)
    private static final int NUMBER_AND_QUEUE_KEY = 48;

    private static final int OPCODE_SEND = 0; // C: WvSend
    private static final int OPCODE_WRITE = 1; // C: WvRdmaWrite
    private static final int OPCODE_READ = 2; // C: WvRdmaRead
    private static final int OPCODE_COMPARE_EXCHANGE = 3; // C: WvCompareExchange
    private static final int OPCODE_FETCH_ADD = 4; // C: WvFetchAdd

    private static final int WV_SEND_IMMEDIATE = 1; // C: WV_SEND_IMMEDIATE
    private static final int WV_SEND_FENCE = 2; // C: WV_SEND_FENCE
    private static final int WV_SEND_SIGNALED = 4; // C: WV_SEND_SIGNALED
    private static final int WV_SEND_SOLICITED = 8; // C: WV_SEND_SOLICITED
    private static final int WV_SEND_INLINE = 16; // C: WV_SEND_INLINE

    /** Whether a request has ever been staged. */
    boolean used;

    WvSendChain(long function, long queue, int depth, int segments) {
        super(function, queue, depth, segments, SIZE);
    }

    private int begin(int request, long id, int segments, int opcode, int flags, int immediate) {
        int sendFlags = ((flags & IMMEDIATE) != 0 ? WV_SEND_IMMEDIATE : 0)
                | ((flags & FENCE) != 0 ? WV_SEND_FENCE : 0)
                | ((flags & SOLICITED) != 0 ? WV_SEND_SOLICITED : 0)
                | ((flags & INLINE) != 0 ? WV_SEND_INLINE : 0);
        used = true;
        int at = at(request);
        put(at, ID, id);
        put(at, COUNT_AND_OPCODE, pair(segments, opcode));
        put(at, FLAGS_AND_IMMEDIATE, pair(sendFlags, Integer.reverseBytes(immediate)));
        return at;
    }

    private int target(int at, long remoteAddress, int key) {
        put(at, ADDRESS, Long.reverseBytes(remoteAddress));
        put(at, KEY, Integer.reverseBytes(key));
        return at;
    }

    @Override
    public void send(int request, long id, int segments, int flags, int extra) {
        begin(request, id, segments, OPCODE_SEND, flags, extra);
    }

    @Override
    public void destination(int request, long addressHandle, int queuePairNumber, int queueKey) {
        put(at(request), ADDRESS_HANDLE, addressHandle);
        put(
                at(request),
                NUMBER_AND_QUEUE_KEY,
                pair(Integer.reverseBytes(queuePairNumber), Integer.reverseBytes(queueKey)));
    }

    @Override
    public void write(int request, long id, int segments, int flags, int extra, long remoteAddress, int key) {
        target(begin(request, id, segments, OPCODE_WRITE, flags, extra), remoteAddress, key);
    }

    @Override
    public void read(int request, long id, int segments, int flags, long remoteAddress, int key) {
        target(begin(request, id, segments, OPCODE_READ, flags, 0), remoteAddress, key);
    }

    @Override
    public void compareAndSwap(
            int request, long id, int flags, long remoteAddress, int key, long expected, long replacement) {
        int at = target(begin(request, id, 1, OPCODE_COMPARE_EXCHANGE, flags, 0), remoteAddress, key);
        put(at, COMPARE, Long.reverseBytes(expected));
        put(at, EXCHANGE, Long.reverseBytes(replacement));
    }

    @Override
    public void fetchAndAdd(int request, long id, int flags, long remoteAddress, int key, long addend) {
        int at = target(begin(request, id, 1, OPCODE_FETCH_ADD, flags, 0), remoteAddress, key);
        put(at, ADDEND, Long.reverseBytes(addend));
        put(at, EXCHANGE, 0);
    }

    @Override
    public void bind(
            int request,
            long id,
            NativeWindow window,
            NativeRegion region,
            long start,
            long length,
            Set<Access> access) {
        throw new AssertionError("no device here has the capability for windows");
    }

    @Override
    public void invalidate(int request, long id, NativeWindow window) {
        throw new AssertionError("no device here has the capability for windows");
    }

    @Override
    public void signal(int request) {
        int at = at(request);
        put(at, FLAGS_AND_IMMEDIATE, get(at, FLAGS_AND_IMMEDIATE) | WV_SEND_SIGNALED);
    }

    @Override
    public String lastError() {
        return WvStatus.INSTANCE.message(lastResult, "PostSend", "the batch");
    }
}

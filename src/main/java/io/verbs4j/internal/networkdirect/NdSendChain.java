package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.os.RequestBlock;
import io.verbs4j.internal.os.WideCall;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.NativeWindow;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Access;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Staged requests. NetworkDirect takes one in each call, as arguments, so the layout before the segments is our own. */
final class NdSendChain extends RequestBlock implements SendChain {
    private static final int SIZE = 48; // not from C
    private static final int ID = 0; // not from C
    private static final int TYPE_AND_COUNT = 8; // not from C
    private static final int FLAGS = 16; // not from C
    private static final int ADDRESS = 24; // not from C
    private static final int TOKEN_OR_REGION = 32; // not from C
    private static final int LENGTH = 40; // not from C

    private static final int TYPE_SEND = 1; // C: Nd2RequestTypeSend
    private static final int TYPE_BIND = 2; // C: Nd2RequestTypeBind
    private static final int TYPE_INVALIDATE = 3; // C: Nd2RequestTypeInvalidate
    private static final int TYPE_READ = 4; // C: Nd2RequestTypeRead
    private static final int TYPE_WRITE = 5; // C: Nd2RequestTypeWrite

    private static final int ND_SILENT = 1; // C: ND_OP_FLAG_SILENT_SUCCESS
    private static final int ND_FENCE = 2; // C: ND_OP_FLAG_READ_FENCE
    private static final int ND_SOLICIT = 4; // C: ND_OP_FLAG_SEND_AND_SOLICIT_EVENT
    private static final int ND_ALLOW_READ = 8; // C: ND_OP_FLAG_ALLOW_READ
    private static final int ND_ALLOW_WRITE = 0x10; // C: ND_OP_FLAG_ALLOW_WRITE
    private static final int ND_INLINE = 0x20; // C: ND_OP_FLAG_INLINE

    private final WideCall wide = new WideCall();
    private final @Nullable NdWindow[] windows;

    /** The methods' addresses, by type. */
    private final long[] functions = new long[TYPE_WRITE + 1];

    private long queuePair;
    private int lastResult;
    private int accepted;

    NdSendChain(int depth, int segments) {
        super(depth, segments, SIZE);
        windows = new NdWindow[depth];
    }

    /** Called before the queue pair can send, when nobody posts. */
    void postTo(Com pair) {
        functions[TYPE_SEND] = pair.address(Method.SEND);
        functions[TYPE_BIND] = pair.address(Method.BIND_WINDOW);
        functions[TYPE_INVALIDATE] = pair.address(Method.INVALIDATE);
        functions[TYPE_READ] = pair.address(Method.READ);
        functions[TYPE_WRITE] = pair.address(Method.WRITE);
        queuePair = pair.pointer();
    }

    private int begin(int request, long id, int type, int segments, int flags) {
        int at = at(request);
        put(at, ID, id);
        put(at, TYPE_AND_COUNT, pair(type, segments));
        put(at, FLAGS, flags);
        return at;
    }

    private static int flags(int flags) {
        return ND_SILENT | ((flags & FENCE) != 0 ? ND_FENCE : 0) | ((flags & INLINE) != 0 ? ND_INLINE : 0);
    }

    /** The remote address is in host order, and the token big-endian. */
    private void target(int at, long remoteAddress, int key) {
        put(at, ADDRESS, remoteAddress);
        put(at, TOKEN_OR_REGION, Integer.reverseBytes(key));
    }

    @Override
    public void send(int request, long id, int segments, int flags, int extra) {
        begin(request, id, TYPE_SEND, segments, flags(flags) | ((flags & SOLICITED) != 0 ? ND_SOLICIT : 0));
    }

    @Override
    public void write(int request, long id, int segments, int flags, int extra, long remoteAddress, int key) {
        target(begin(request, id, TYPE_WRITE, segments, flags(flags)), remoteAddress, key);
    }

    @Override
    public void read(int request, long id, int segments, int flags, long remoteAddress, int key) {
        target(begin(request, id, TYPE_READ, segments, flags(flags)), remoteAddress, key);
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
        int rights = (access.contains(Access.REMOTE_READ) ? ND_ALLOW_READ : 0)
                | (access.contains(Access.REMOTE_WRITE) ? ND_ALLOW_WRITE : 0);
        int at = begin(request, id, TYPE_BIND, 0, rights);
        put(at, ADDRESS, start);
        put(at, TOKEN_OR_REGION, region.handle());
        put(at, LENGTH, length);
        windows[request] = (NdWindow) window;
    }

    /** It is never silent: one provider revokes the key only when the result is polled. */
    @Override
    public void invalidate(int request, long id, NativeWindow window) {
        begin(request, id, TYPE_INVALIDATE, 0, 0);
        windows[request] = (NdWindow) window;
    }

    @Override
    public void signal(int request) {
        put(at(request), FLAGS, get(at(request), FLAGS) & ~ND_SILENT);
    }

    @Override
    public boolean post(int count) {
        for (accepted = 0; accepted < count; accepted++) {
            lastResult = postOne(accepted);
            if (lastResult != 0) {
                return false;
            }
        }
        return true;
    }

    private int postOne(int request) {
        int at = at(request);
        int type = (int) get(at, TYPE_AND_COUNT);
        long segments = get(at, TYPE_AND_COUNT) >>> Integer.SIZE;
        long list = address + at + SIZE;
        return (int)
                switch (type) {
                    case TYPE_SEND ->
                        WideCall.call(functions[type], queuePair, get(at, ID), list, segments, get(at, FLAGS));
                    case TYPE_READ, TYPE_WRITE ->
                        wide.call(
                                functions[type],
                                queuePair,
                                get(at, ID),
                                list,
                                segments,
                                get(at, ADDRESS),
                                get(at, TOKEN_OR_REGION),
                                get(at, FLAGS));
                    default -> postForWindow(request, type);
                };
    }

    private int postForWindow(int request, int type) {
        int at = at(request);
        NdWindow window = Objects.requireNonNull(windows[request]);
        windows[request] = null;
        if (type == TYPE_INVALIDATE) {
            return window.invalidate(functions[type], queuePair, get(at, ID), (int) get(at, FLAGS));
        }
        int result = (int) wide.call(
                functions[type],
                queuePair,
                get(at, ID),
                get(at, TOKEN_OR_REGION),
                window.handle(),
                get(at, ADDRESS),
                get(at, LENGTH),
                get(at, FLAGS));
        if (result == 0) {
            window.bound();
        }
        return result;
    }

    @Override
    public int accepted() {
        return accepted;
    }

    @Override
    public String lastError() {
        return NdStatus.INSTANCE.message(lastResult, "IND2QueuePair", "request " + accepted + " of the batch");
    }

    @Override
    public void destination(int request, long addressHandle, int queuePairNumber, int queueKey) {
        throw new AssertionError("no device here has the capability for datagrams");
    }

    @Override
    public void compareAndSwap(
            int request, long id, int flags, long remoteAddress, int key, long expected, long replacement) {
        throw new AssertionError("no device here has the capability for atomics");
    }

    @Override
    public void fetchAndAdd(int request, long id, int flags, long remoteAddress, int key, long addend) {
        throw new AssertionError("no device here has the capability for atomics");
    }
}

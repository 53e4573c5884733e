package io.verbs4j.internal.os;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.Invoker;
import java.nio.LongBuffer;
import java.util.Arrays;

/** A {@link PointerCall} with more arguments. jffi passes at most six by value, so seven go through memory. No garbage. */
public final class WideCall {
    private static final Invoker INVOKER = Invoker.getInstance();
    private static final CallContext FIVE = PointerCall.context(5);
    private static final CallContext SEVEN = PointerCall.context(7);

    private final NativeBlock block = new NativeBlock(8 * Long.BYTES);
    private final LongBuffer words = block.bytes().asLongBuffer();
    private final long[] arguments = new long[7];

    /** Makes room for the calls of one thread at a time. */
    public WideCall() {
        Arrays.setAll(arguments, index -> block.address() + (index + 1L) * Long.BYTES);
    }

    public static long call(long function, long a, long b, long c, long d, long e) {
        return INVOKER.invokeN5(FIVE, function, a, b, c, d, e);
    }

    public long call(long function, long a, long b, long c, long d, long e, long f, long g) {
        words.put(1, a).put(2, b).put(3, c).put(4, d).put(5, e).put(6, f).put(7, g);
        INVOKER.invoke(SEVEN, function, block.address(), arguments);
        return words.get(0);
    }

    public void free() {
        block.free();
    }
}

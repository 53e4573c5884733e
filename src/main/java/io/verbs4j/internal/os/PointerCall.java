package io.verbs4j.internal.os;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.Type;
import java.util.Arrays;

/**
 * Calls a C function through its address, with no garbage. Every argument and result is one 64-bit register, so a
 * caller casts the result of a function that returns {@code int}. It does not save errno.
 */
public final class PointerCall {
    private static final Invoker INVOKER = Invoker.getInstance();
    private static final CallContext TWO = context(2);
    private static final CallContext THREE = context(3);
    private static final CallContext FOUR = context(4);

    private PointerCall() {}

    /** Does nothing but run the static initialiser, so that its failure can be caught. */
    static void load() {}

    static CallContext context(int arguments) {
        Type[] types = new Type[arguments];
        Arrays.fill(types, Type.SINT64);
        return CallContext.getCallContext(Type.SINT64, types, CallingConvention.DEFAULT, false);
    }

    public static long call(long function, long a, long b) {
        return INVOKER.invokeN2(TWO, function, a, b);
    }

    public static long call(long function, long a, long b, long c) {
        return INVOKER.invokeL3(THREE, function, a, b, c);
    }

    public static long call(long function, long a, long b, long c, long d) {
        return INVOKER.invokeN4(FOUR, function, a, b, c, d);
    }
}

package io.verbs4j.internal.os;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A C function that posts or polls: three 64-bit arguments and an {@code int} result. It is called through {@code
 * java.lang.foreign} where the JVM has that and allows it, and else through {@link PointerCall}. The call is never
 * marked critical, since a provider may take a lock or copy a message. Thread-safe.
 */
public final class DataPathCall {
    private static final int FIRST_JAVA_WITH_FOREIGN = 22;
    private static final @Nullable MethodHandle DOWNCALL = downcall();

    private final long function;

    /** The function as a {@code MemorySegment}, made once so that a call allocates nothing. */
    private final @Nullable Object segment;

    public DataPathCall(long function) {
        this.function = function;
        try {
            segment = DOWNCALL == null
                    ? null
                    : foreign("MemorySegment")
                            .getMethod("ofAddress", long.class)
                            .invoke(null, function);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("MemorySegment.ofAddress", e);
        }
    }

    public int call(long a, long b, long c) {
        if (DOWNCALL == null) {
            return (int) PointerCall.call(function, a, b, c);
        }
        try {
            return (int) DOWNCALL.invokeExact(segment, a, b, c);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new LinkageError("a downcall threw a checked exception", e);
        }
    }

    /** Reflection lets one jar serve Java 17 too. Without native access the linker would add a warning of its own. */
    private static @Nullable MethodHandle downcall() {
        if (Runtime.version().feature() < FIRST_JAVA_WITH_FOREIGN) {
            return null;
        }
        try {
            if (!(boolean) Module.class.getMethod("isNativeAccessEnabled").invoke(DataPathCall.class.getModule())) {
                return null;
            }
            Class<?> values = foreign("ValueLayout");
            Object[] arguments = (Object[]) Array.newInstance(foreign("MemoryLayout"), 3);
            Arrays.fill(arguments, values.getField("JAVA_LONG").get(null));
            Object descriptor = foreign("FunctionDescriptor")
                    .getMethod("of", foreign("MemoryLayout"), arguments.getClass())
                    .invoke(null, values.getField("JAVA_INT").get(null), arguments);
            Object options = Array.newInstance(foreign("Linker$Option"), 0);
            Class<?> linker = foreign("Linker");
            MethodHandle handle =
                    (MethodHandle) linker.getMethod("downcallHandle", foreign("FunctionDescriptor"), options.getClass())
                            .invoke(linker.getMethod("nativeLinker").invoke(null), descriptor, options);
            return MethodHandles.explicitCastArguments(
                    handle, MethodType.methodType(int.class, Object.class, long.class, long.class, long.class));
        } catch (ReflectiveOperationException unavailable) {
            return null;
        }
    }

    private static Class<?> foreign(String name) throws ClassNotFoundException {
        return Class.forName("java.lang.foreign." + name);
    }
}

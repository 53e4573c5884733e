package io.verbs4j.internal.os;

import java.lang.ref.Reference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The arenas of {@code java.lang.foreign}, whose close frees the memory beneath a {@code ByteBuffer}. The library is
 * compiled for Java 17, so it reaches their public methods by reflection. Before Java 21 this class does nothing.
 */
public final class Arenas {
    private static final String SEGMENT = "java.lang.foreign.MemorySegment";
    private static final boolean AVAILABLE = Runtime.version().feature() >= 21;

    /** The class of the scope of an ordinary direct buffer, which lives for as long as the buffer is reachable. */
    private static final @Nullable Class<?> ORDINARY =
            AVAILABLE ? scopeOf(segmentOf(ByteBuffer.allocateDirect(0))).getClass() : null;

    private Arenas() {}

    /** Throws if the buffer's arena has been closed. */
    public static void checkAlive(ByteBuffer buffer) {
        if (AVAILABLE && !(Boolean) call(SEGMENT + "$Scope", "isAlive", scopeOf(segmentOf(buffer)))) {
            throw new IllegalArgumentException("the buffer's arena is closed, so its memory has been freed");
        }
    }

    /** Makes the close of the buffer's arena, if it has one, run an action. The arena keeps the action until then. */
    public static void whenClosed(ByteBuffer buffer, Runnable action) {
        if (!AVAILABLE) {
            return;
        }
        Object segment = segmentOf(buffer);
        Object scope = scopeOf(segment);
        if (scope.getClass() == ORDINARY) {
            return;
        }
        // A clean-up action is added through an arena, of which reinterpret() uses only the scope.
        Class<?> arenaType = type("java.lang.foreign.Arena");
        Object arena = Proxy.newProxyInstance(
                Arenas.class.getClassLoader(), new Class<?>[] {arenaType}, (proxy, method, arguments) -> scope);
        Consumer<Object> cleanup = freed -> action.run();
        try {
            call(SEGMENT, "reinterpret", segment, new Class<?>[] {arenaType, Consumer.class}, arena, cleanup);
        } catch (IllegalCallerException denied) {
            throw new IllegalArgumentException(
                    "a buffer of an arena can be registered only with --enable-native-access for io.verbs4j, since the"
                            + " arena's close must deregister it",
                    denied);
        }
    }

    /** Throws unless this JVM has the final API of segments, and the type is {@code MemorySegment} or implements it. */
    public static void checkSegmentType(Class<?> given) {
        if (Runtime.version().feature() < 22) {
            throw new UnsupportedOperationException("a MemorySegment needs Java 22 or later, not " + Runtime.version());
        }
        if (!type(SEGMENT).isAssignableFrom(given)) {
            throw new IllegalArgumentException("expected a " + SEGMENT + ", not a " + given.getName());
        }
    }

    /** Throws unless the object is a native segment that this thread may use. Returns an empty buffer of the same arena. */
    public static ByteBuffer checkSegment(Object segment) {
        checkSegmentType(segment.getClass());
        if (!(Boolean) call(SEGMENT, "isNative", segment)) {
            throw new IllegalArgumentException(
                    "a heap segment moves and cannot be registered; allocate it from an Arena");
        }
        ByteBuffer start = buffer(segment, 0, 0);
        checkAlive(start);
        return start;
    }

    static long address(Object segment) {
        return (Long) call(SEGMENT, "address", segment);
    }

    public static long size(Object segment) {
        return (Long) call(SEGMENT, "byteSize", segment);
    }

    static ByteBuffer buffer(Object segment, long start, long length) {
        Object slice = call(SEGMENT, "asSlice", segment, new Class<?>[] {long.class, long.class}, start, length);
        return (ByteBuffer) call(SEGMENT, "asByteBuffer", slice);
    }

    /** Returns a segment of any size, which keeps an object reachable for as long as it or a slice of it is. */
    static Object segmentKeeping(Object kept, long address, long size, boolean readOnly) {
        String arena = "java.lang.foreign.Arena";
        Consumer<Object> cleanup = unreachable -> Reference.reachabilityFence(kept);
        Object segment = call(
                SEGMENT,
                "reinterpret",
                call(SEGMENT, "ofAddress", null, new Class<?>[] {long.class}, address),
                new Class<?>[] {long.class, type(arena), Consumer.class},
                size,
                call(arena, "ofAuto", null, new Class<?>[0]),
                cleanup);
        return readOnly ? call(SEGMENT, "asReadOnly", segment) : segment;
    }

    static Object segmentOf(ByteBuffer buffer) {
        return call(SEGMENT, "ofBuffer", null, new Class<?>[] {Buffer.class}, buffer);
    }

    private static Object scopeOf(Object segment) {
        return call(SEGMENT, "scope", segment);
    }

    private static Object call(String type, String method, Object target) {
        return call(type, method, target, new Class<?>[0]);
    }

    private static Object call(
            String type, String method, @Nullable Object target, Class<?>[] parameters, Object... arguments) {
        try {
            return type(type).getMethod(method, parameters).invoke(target, arguments);
        } catch (InvocationTargetException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException thrown ? thrown : new IllegalStateException(e);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(type + "." + method, e);
        }
    }

    private static Class<?> type(String name) {
        try {
            return Class.forName(name);
        } catch (ClassNotFoundException e) {
            throw new LinkageError(name, e);
        }
    }
}

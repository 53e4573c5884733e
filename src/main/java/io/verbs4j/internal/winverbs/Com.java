package io.verbs4j.internal.winverbs;

import com.sun.jna.Pointer;
import io.verbs4j.internal.os.SharedLibrary;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.stream.Stream;

/**
 * A COM interface pointer, of which this holds one reference. Arguments are as for {@link SharedLibrary}; an array is
 * copied in and out, so only a call that is not overlapped may take one.
 */
final class Com {
    final long pointer;

    private boolean released;

    Com(long pointer) {
        this.pointer = pointer;
    }

    static ByteBuffer struct(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Returns a method's address, for calls that must not allocate. */
    long address(Method method) {
        return new Pointer(new Pointer(pointer).getLong(0)).getLong((long) method.slot * Long.BYTES);
    }

    int invoke(Method method, Object... arguments) {
        return (int) SharedLibrary.callAt(
                address(method),
                Stream.concat(Stream.of(pointer), Stream.of(arguments)).toArray());
    }

    void call(Method method, String subject, Object... arguments) {
        WvStatus.check(invoke(method, arguments), method.toString(), subject);
    }

    /** Calls a method whose last argument receives a new object. */
    Com create(Method method, String subject, Object... arguments) {
        long[] created = {0};
        call(
                method,
                subject,
                Stream.concat(Stream.of(arguments), Stream.<Object>of(created)).toArray());
        return new Com(created[0]);
    }

    void release() {
        if (!released) {
            released = true;
            invoke(Method.RELEASE);
        }
    }
}

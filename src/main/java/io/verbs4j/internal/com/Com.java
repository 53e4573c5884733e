package io.verbs4j.internal.com;

import com.sun.jna.Pointer;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.os.WindowsEvent;
import io.verbs4j.model.RdmaException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One reference to a COM interface, with the overlapped calls that are made on it. Arguments are as for {@link
 * SharedLibrary}. An array is copied in and out, so it cannot receive the output of an overlapped call.
 */
public final class Com {
    /** The status of an overlapped call that has not ended. */
    static final int PENDING = 0x103; // C: STATUS_PENDING

    static final int GET_RESULT = 4; // C: SLOT(OVERLAPPED_INTERFACE, GetOverlappedResult)
    private static final int RELEASE = 2; // C: SLOT(OVERLAPPED_INTERFACE, Release)
    private static final int CANCEL = 3; // C: SLOT(OVERLAPPED_INTERFACE, CancelOverlappedRequests)
    private static final Duration CANCEL_TIME = Duration.ofSeconds(5);

    /** Calls that did not end when they were cancelled. The driver may yet write to their memory. */
    private static final Set<Overlapped> STUCK = ConcurrentHashMap.newKeySet();

    final Dialect dialect;
    private final List<Overlapped> calls = new ArrayList<>(0);
    private long pointer;
    private boolean released;

    private Com(Dialect dialect) {
        this.dialect = dialect;
    }

    /** Takes over the interface that a call stores in its argument. It allocates nothing once that call has succeeded. */
    public static Com receive(Dialect dialect, Consumer<long[]> call) {
        Com created = new Com(dialect);
        long[] out = {0};
        call.accept(out);
        created.pointer = out[0];
        return created;
    }

    public static ByteBuffer struct(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }

    public long pointer() {
        return pointer;
    }

    /** Returns a method's address, for calls that must not allocate. */
    public long address(Slot method) {
        return address(method.slot());
    }

    long address(int slot) {
        return new Pointer(new Pointer(pointer).getLong(0)).getLong((long) slot * Long.BYTES);
    }

    /** Calls a method, and returns its result. */
    public int invoke(Slot method, Object... arguments) {
        Object[] all = new Object[arguments.length + 1];
        all[0] = pointer;
        System.arraycopy(arguments, 0, all, 1, arguments.length);
        return (int) SharedLibrary.callAt(address(method), all);
    }

    /** Calls a method, and throws unless it succeeds. */
    public void call(Slot method, String subject, Object... arguments) {
        dialect.check(invoke(method, arguments), method, subject);
    }

    /** Calls a method whose last argument receives a new object. */
    public Com create(Slot method, String subject, Object... arguments) {
        return receive(dialect, out -> call(method, subject, append(arguments, out)));
    }

    /** Makes the owner of a new object, and releases the object if that fails. */
    public <T> T into(Function<Com, T> owner) {
        try {
            return owner.apply(this);
        } catch (RuntimeException | Error e) {
            release();
            throw e;
        }
    }

    static Object[] append(Object[] arguments, Object last) {
        Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
        all[arguments.length] = last;
        return all;
    }

    /** Makes an {@code OVERLAPPED} that lives until the release. Without an event, its calls report to the completion port. */
    public Overlapped newCall(@Nullable WindowsEvent event) {
        Overlapped call = new Overlapped(this, event);
        calls.add(call);
        return call;
    }

    /** Cancels the pending calls, and waits until they have ended. */
    public void cancel() {
        if (calls.stream().noneMatch(Overlapped::isPending)) {
            return;
        }
        // The caller removes arguments on x64, so a spare one does no harm.
        if (dialect.isForgotten((int) PointerCall.call(address(CANCEL), pointer, 0))) {
            STUCK.addAll(calls);
            calls.clear();
        }
        long deadline = Deadline.after(CANCEL_TIME);
        for (int attempt = 0; calls.stream().anyMatch(Overlapped::isPending); attempt++) {
            if (Deadline.nanosLeft(deadline) < 0) {
                STUCK.addAll(calls);
                throw new RdmaException(
                        RdmaException.Reason.BUSY,
                        "the driver did not end a call that was cancelled; see the system event log");
            }
            Deadline.backOff(attempt);
        }
    }

    /** Ends the pending calls and gives up the reference. It may be repeated, also after it has thrown. */
    public void release() {
        if (!released) {
            cancel();
            long function = address(RELEASE);
            Headroom.requireStack();
            released = true;
            PointerCall.call(function, pointer, 0);
            calls.forEach(Overlapped::free);
        }
    }
}

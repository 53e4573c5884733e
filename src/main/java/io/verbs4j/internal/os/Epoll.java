package io.verbs4j.internal.os;

import com.sun.jna.Platform;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A Linux epoll set that can be woken. One thread waits; any may add, remove and wake. Waiting leaves no garbage. */
public final class Epoll {
    /** The key of a wake-up. */
    public static final int WOKEN = -1;

    private static final long WAIT = Libc.LIBRARY.address("epoll_wait");
    private static final long CLOSE = Libc.LIBRARY.address("close");
    private static final int EPOLL_CTL_ADD = 1;
    private static final int EPOLL_CTL_DEL = 2;
    private static final int EPOLLIN = 1;

    /** {@code struct epoll_event} is packed on x86-64 only. */
    private static final int EVENT_DATA = Platform.isIntel() ? 4 : 8;

    private static final int EVENT_SIZE = EVENT_DATA + Long.BYTES;
    private static final int CAPACITY = 64;

    private final NativeBlock events = new NativeBlock((long) CAPACITY * EVENT_SIZE);
    private final EventDescriptor wakeUp = new EventDescriptor();
    private final int descriptor = Libc.LIBRARY.callInt("epoll_create1", Libc.O_CLOEXEC);

    /** The events from {@link #next} to {@link #count} have not been returned yet. */
    private int next;

    private int count;

    public Epoll() {
        try {
            if (descriptor < 0) {
                throw Errno.failure("epoll_create1", "a wait", SharedLibrary.errno());
            }
            add(wakeUp.number(), WOKEN);
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    /** Reports a key for as long as the descriptor is readable or broken. */
    public void add(int watched, int key) {
        ByteBuffer event = ByteBuffer.allocate(EVENT_SIZE).order(ByteOrder.nativeOrder());
        event.putInt(0, EPOLLIN).putInt(EVENT_DATA, key);
        if (Libc.LIBRARY.callInt("epoll_ctl", descriptor, EPOLL_CTL_ADD, watched, event.array()) != 0) {
            throw Errno.failure("epoll_ctl", "descriptor " + watched, SharedLibrary.errno());
        }
    }

    public void remove(int watched) {
        Libc.LIBRARY.callInt("epoll_ctl", descriptor, EPOLL_CTL_DEL, watched, 0L);
    }

    /** Sleeps until there is a key to return. A signal counts as a wake-up. */
    public int await() {
        if (next >= count) {
            count = (int) PointerCall.call(WAIT, descriptor, events.address(), CAPACITY, -1);
            next = 0;
        }
        int key = next < count ? events.bytes().getInt(next++ * EVENT_SIZE + EVENT_DATA) : WOKEN;
        if (key == WOKEN) {
            wakeUp.clear();
        }
        return key;
    }

    public void wake() {
        wakeUp.set();
    }

    /** Takes no heap. The caller ensures that nobody uses the set, now or later. */
    public void close() {
        PointerCall.call(CLOSE, descriptor, 0);
        wakeUp.close();
        events.free();
    }
}

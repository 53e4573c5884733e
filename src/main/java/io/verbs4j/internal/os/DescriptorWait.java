package io.verbs4j.internal.os;

import java.nio.ByteBuffer;

/** Sleeps on up to two Linux descriptors, and can be woken. One thread waits; any may wake. No garbage. */
public final class DescriptorWait {
    private static final long POLL = Libc.LIBRARY.address("poll");

    private static final int ENTRIES = 3;
    private static final int ENTRY_SIZE = 8;
    private static final int EVENTS = 4;
    private static final int RETURNED_EVENTS = 6;
    private static final short POLLIN = 1;

    private final NativeBlock block = new NativeBlock((long) ENTRIES * ENTRY_SIZE);
    private final EventDescriptor wakeUp = new EventDescriptor();

    public DescriptorWait() {
        for (int entry = 0; entry < ENTRIES; entry++) {
            block.bytes().putShort(entry * ENTRY_SIZE + EVENTS, POLLIN);
        }
        block.bytes().putInt(2 * ENTRY_SIZE, wakeUp.number());
    }

    /** Sleeps on two descriptors, of which a negative one is ignored. Says whether either is readable or broken. */
    public boolean await(int first, int second, int timeoutMillis) {
        ByteBuffer bytes = block.bytes().putInt(0, first).putInt(ENTRY_SIZE, second);
        if ((int) PointerCall.call(POLL, block.address(), ENTRIES, timeoutMillis) <= 0) {
            return false;
        }
        if (bytes.getShort(2 * ENTRY_SIZE + RETURNED_EVENTS) != 0) {
            wakeUp.clear();
        }
        return (bytes.getShort(RETURNED_EVENTS) | bytes.getShort(ENTRY_SIZE + RETURNED_EVENTS)) != 0;
    }

    public void wake() {
        wakeUp.set();
    }

    /** May be repeated. The caller ensures that nobody waits or wakes, now or later. */
    public void close() {
        wakeUp.close();
        block.free();
    }
}

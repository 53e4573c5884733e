package io.verbs4j.internal.com;

import io.verbs4j.internal.os.WindowsPort;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.QueueWatch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Sleeps on the one completion port that every device's file is bound to. A file can never leave its port, so the port
 * outlives each watch; only one watch exists at a time. A packet is only a hint to look at the queue that it names.
 */
final class PortWatch implements QueueWatch {
    static final Supplier<QueueWatch> FACTORY = PortWatch::new;

    private static @Nullable WindowsPort shared;

    private record Entry(long overlapped, NotifyingQueue queue, int key) {}

    private final WindowsPort port = port();

    /** In the order of their addresses, so that a look-up needs no boxed key. Guarded by this object's monitor. */
    private final List<Entry> entries = new ArrayList<>();

    /** The {@code OVERLAPPED} last reported. It is reported again if its event was not taken. */
    private long last;

    static synchronized WindowsPort port() {
        if (shared == null) {
            shared = new WindowsPort();
        }
        return shared;
    }

    /** Returns the index of the first entry whose address is not below the given one. */
    private int placeOf(long overlapped) {
        int low = 0;
        int high = entries.size();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (entries.get(middle).overlapped < overlapped) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    private synchronized @Nullable Entry find(long overlapped) {
        int place = placeOf(overlapped);
        return place < entries.size() && entries.get(place).overlapped == overlapped ? entries.get(place) : null;
    }

    @Override
    public synchronized void add(NativeCompletionQueue added, int key) {
        NotifyingQueue queue = (NotifyingQueue) added;
        try {
            for (Overlapped call : queue.throughPort) {
                entries.add(placeOf(call.address()), new Entry(call.address(), queue, key));
            }
            queue.watchThrough(port);
        } catch (RuntimeException | Error e) {
            remove(queue);
            throw e;
        }
    }

    @Override
    public synchronized void remove(NativeCompletionQueue removed) {
        NotifyingQueue queue = (NotifyingQueue) removed;
        queue.stopWatching();
        for (Overlapped call : queue.throughPort) {
            if (find(call.address()) != null) {
                entries.remove(placeOf(call.address()));
            }
        }
    }

    @Override
    public int await() {
        while (true) {
            Entry entry = find(last);
            if (entry != null && entry.queue.hasEvent()) {
                return entry.key;
            }
            last = port.take();
            if (last == 0) {
                return NONE;
            }
        }
    }

    @Override
    public void wake() {
        port.post(0);
    }

    @Override
    public void close() {}
}

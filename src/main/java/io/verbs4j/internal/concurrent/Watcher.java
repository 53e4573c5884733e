package io.verbs4j.internal.concurrent;

import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.QueueWatch;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that sleeps on all watched completion queues of a back end, and passes their events on. It ends when the
 * last queue is removed. The class's monitor guards every field, and nothing that takes another monitor is called under it.
 */
final class Watcher {
    private static final Map<Supplier<QueueWatch>, Watcher> RUNNING = new HashMap<>();

    private final Supplier<QueueWatch> factory;
    private final QueueWatch watch;
    private final List<@Nullable CompletionWait> waits = new ArrayList<>();
    private final BitSet keysInUse = new BitSet();

    /** Scratch space of the thread, which alone uses it. */
    private final List<Runnable> due = new ArrayList<>();

    /** One watched queue. */
    record Entry(Watcher watcher, NativeCompletionQueue queue, int key) {
        void remove() {
            Watcher.remove(this);
        }
    }

    private Watcher(Supplier<QueueWatch> factory) {
        this.factory = factory;
        watch = factory.get();
    }

    static synchronized Entry add(NativeCompletionQueue queue, CompletionWait wait) {
        Watcher watcher = RUNNING.get(queue.watchFactory());
        if (watcher == null) {
            watcher = new Watcher(queue.watchFactory());
            watcher.start();
        }
        return watcher.watch(queue, wait);
    }

    private static synchronized void remove(Entry entry) {
        Watcher watcher = entry.watcher;
        watcher.watch.remove(entry.queue);
        watcher.waits.set(entry.key, null);
        watcher.keysInUse.clear(entry.key);
        if (watcher.keysInUse.isEmpty()) {
            watcher.watch.wake();
        }
    }

    private void start() {
        try {
            RUNNING.put(factory, this);
            Threads.repeating(this::step, "verbs4j-watcher").start();
        } catch (RuntimeException | Error e) {
            stop();
            throw e;
        }
    }

    private Entry watch(NativeCompletionQueue queue, CompletionWait wait) {
        int key = keysInUse.nextClearBit(0);
        try {
            Entry entry = new Entry(this, queue, key);
            if (key == waits.size()) {
                waits.add(null);
            }
            keysInUse.set(key);
            watch.add(queue, key);
            waits.set(key, wait);
            return entry;
        } catch (RuntimeException | Error e) {
            keysInUse.clear(key);
            watch.wake();
            throw e;
        }
    }

    private void stop() {
        RUNNING.remove(factory);
        watch.close();
    }

    /** Handles one event, and says whether any queue is left. An event that an error leaves untaken is reported again. */
    private boolean step() {
        int key = watch.await();
        CompletionWait wait;
        synchronized (Watcher.class) {
            if (keysInUse.isEmpty()) {
                stop();
                return false;
            }
            // A key that has been given to another queue since only makes that queue's waiters look in vain.
            wait = key == QueueWatch.NONE ? null : waits.get(key);
        }
        try {
            if (wait != null) {
                wait.onEvent(due);
            }
        } finally {
            due.clear();
            // An interrupt that one callback left behind is not meant for the next.
            Thread.interrupted();
        }
        return true;
    }
}

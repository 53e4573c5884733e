package io.verbs4j.internal.base;

import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Runs an action once an object is unreachable, as a {@link Cleaner} does. A thread that is short of what the actions
 * free can also ask for a collection, and knows afterwards that every action which was due has run.
 */
public final class Reclaimer {
    private static final Set<Watch> WATCHES = ConcurrentHashMap.newKeySet();

    private Reclaimer() {}

    /**
     * Watches an object. The action must not refer to it, and is tried again by {@link #collect} if it throws.
     *
     * @return what runs the action at once, and ends the watch
     */
    public static Cleaner.Cleanable watch(Object watched, Runnable action) {
        Watch watch = new Watch(watched, action);
        WATCHES.add(watch);
        Cleaner.Cleanable cleanable = Cleanup.register(watched, watch);
        Reference.reachabilityFence(watched);
        return cleanable;
    }

    /** Asks for a collection, and runs the actions that it makes due. The caller must not hold a device's lock. */
    public static void collect() {
        System.gc();
        for (Watch watch : WATCHES) {
            if (watch.refersTo(null)) {
                watch.run();
            }
        }
    }

    private static final class Watch extends PhantomReference<Object> implements Runnable {
        private @Nullable Runnable action;

        Watch(Object watched, Runnable action) {
            super(watched, null);
            this.action = action;
        }

        /** Synchronized, so that {@link #collect} waits for an action that the cleaner's thread has begun. */
        @Override
        public synchronized void run() {
            try {
                if (action != null) {
                    action.run();
                    action = null;
                }
                WATCHES.remove(this);
            } catch (RuntimeException e) {
                Log.warning("cannot reclaim memory that is no longer reachable", e);
            }
        }
    }
}

package io.verbs4j;

import io.verbs4j.model.RdmaException;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The regions and queue pairs that a domain's windows are bound to, which the device frees only after those windows.
 *
 * <p>A bind holds this object's monitor, in place of the device's lock, from checking that its window, region and queue
 * pair are open until it is posted. Whoever closes one of the three passes through the monitor before freeing it, and
 * never waits inside.
 */
final class WindowBindings {
    /** For each region and queue pair, the windows whose latest bind names it. */
    private final Map<Resource, Set<MemoryWindow>> latest = new HashMap<>();

    /** For each window, what its earlier binds named. If a later bind failed, the device still has it on one of these. */
    private final Map<MemoryWindow, Set<Resource>> former = new HashMap<>();

    /** Records that a window's latest bind names {@code to} in place of {@code from}. */
    synchronized void move(MemoryWindow window, @Nullable Resource from, Resource to) {
        if (from != to) {
            latest.computeIfAbsent(to, parent -> new HashSet<>()).add(window);
            if (from != null) {
                former.computeIfAbsent(window, moved -> Collections.newSetFromMap(new WeakHashMap<>()))
                        .add(from);
                leave(window, from);
            }
        }
    }

    /** Forgets a closed window's place on one of its parents, and its earlier ones. */
    synchronized void forget(MemoryWindow window, @Nullable Resource parent) {
        former.remove(window);
        if (parent != null) {
            leave(window, parent);
        }
    }

    private void leave(MemoryWindow window, Resource parent) {
        Set<MemoryWindow> windows = latest.get(parent);
        if (windows != null && windows.remove(window) && windows.isEmpty()) {
            latest.remove(parent);
        }
    }

    /** Closes the windows whose latest bind names a region or queue pair that takes no more binds. */
    void closeThoseOn(Resource parent) {
        List<MemoryWindow> windows;
        synchronized (this) {
            Set<MemoryWindow> bound = latest.get(parent);
            if (bound == null) {
                return;
            }
            windows = List.copyOf(bound);
        }
        closeAll(windows);
    }

    /**
     * Destroys a region or a queue pair after its windows. If the device refuses, it closes the windows that may have
     * failed to move on, and tries once more.
     */
    void destroyParent(Resource parent, Runnable destroy) {
        RdmaException windowFailure = null;
        try {
            closeThoseOn(parent);
        } catch (RdmaException e) {
            windowFailure = e;
        }
        try {
            Resource.retryOnce(destroy);
        } catch (RdmaException refused) {
            closeAll(formerlyOn(parent));
            destroy.run();
        }
        if (windowFailure != null) {
            throw windowFailure;
        }
    }

    private synchronized List<MemoryWindow> formerlyOn(Resource parent) {
        return former.entrySet().stream()
                .filter(entry -> entry.getValue().contains(parent))
                .map(Map.Entry::getKey)
                .toList();
    }

    private static void closeAll(List<MemoryWindow> windows) {
        for (MemoryWindow window : windows) {
            window.end(Resource.Ending.CLOSED);
        }
    }
}

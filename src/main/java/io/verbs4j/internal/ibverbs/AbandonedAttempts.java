package io.verbs4j.internal.ibverbs;

import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/**
 * The iWARP connects that the application has given up on while the peer had not answered. The kernel cannot withdraw
 * such a request: destroying its id or its queue pair blocks until the answer comes or the driver gives up. So both are
 * kept here until then, and the device's lock stays free. Runs under that lock.
 */
final class AbandonedAttempts {
    private final IdentityHashMap<CmConnection, IbvQueuePair> attempts = new IdentityHashMap<>();
    private final Set<IbvQueuePair> closed = new HashSet<>();

    void add(CmConnection attempt, IbvQueuePair queuePair) {
        attempts.put(attempt, queuePair);
    }

    boolean contains(CmConnection attempt) {
        return attempts.containsKey(attempt);
    }

    /** Takes over the destroy of a queue pair if an attempt still holds it, and says whether it did. */
    boolean destroyLater(IbvQueuePair queuePair) {
        if (attempts.containsValue(queuePair)) {
            closed.add(queuePair);
        }
        return closed.contains(queuePair);
    }

    /** Frees an attempt, and its queue pair if that has been closed. It blocks unless the attempt has had its answer. */
    void finish(CmConnection attempt) {
        attempt.destroyNow();
        IbvQueuePair queuePair = attempts.get(attempt);
        if (queuePair != null && closed.contains(queuePair)) {
            queuePair.destroyNow();
            closed.remove(queuePair);
        }
        attempts.remove(attempt);
    }

    /** Waits for every attempt, when something that their queue pairs use has to go. */
    void finishAll() {
        List.copyOf(attempts.keySet()).forEach(this::finish);
    }
}

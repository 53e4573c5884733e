package io.verbs4j;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the queue that a completion belongs to. Look-ups take no lock and allocate nothing. */
final class QueueTable {
    /** A request's id is a key and the request's number, 32 bits each. A key is a generation and a place here. */
    private static final int PLACE_BITS = 20;

    private static final int PLACE_MASK = (1 << PLACE_BITS) - 1;

    /** The queue pairs that take receives from shared queues, sorted by tag. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Sharers(long[] tags, QueuePair[] queuePairs) {}

    private volatile @Nullable WorkQueue[] queues = new WorkQueue[4];
    private volatile Sharers sharers = new Sharers(new long[0], new QueuePair[0]);
    private final Map<Long, QueuePair> sharersByTag = new TreeMap<>();
    private final Queue<Integer> freeKeys = new ArrayDeque<>();
    private int used;

    synchronized void add(WorkQueue queue) {
        Integer free = freeKeys.poll();
        int key = free == null ? used++ : free + (1 << PLACE_BITS);
        @Nullable WorkQueue[] table = queues;
        if (used > table.length) {
            table = Arrays.copyOf(table, table.length * 2);
        }
        queue.idBase = (long) key << Integer.SIZE;
        table[key & PLACE_MASK] = queue;
        queues = table;
    }

    synchronized void remove(WorkQueue queue) {
        int key = (int) (queue.idBase >>> Integer.SIZE);
        if (queues[key & PLACE_MASK] == queue) {
            queues[key & PLACE_MASK] = null;
            freeKeys.add(key);
        }
    }

    /** Returns null for a late completion of a queue that has gone. */
    @Nullable
    WorkQueue find(long id) {
        @Nullable WorkQueue[] table = queues;
        int place = (int) (id >>> Integer.SIZE) & PLACE_MASK;
        WorkQueue queue = place < table.length ? table[place] : null;
        return queue != null && (id ^ queue.idBase) >>> Integer.SIZE == 0 ? queue : null;
    }

    synchronized void addSharer(QueuePair queuePair) {
        sharersByTag.put(queuePair.pair.tag(), queuePair);
        publishSharers();
    }

    synchronized void removeSharer(QueuePair queuePair) {
        if (sharersByTag.remove(queuePair.pair.tag(), queuePair)) {
            publishSharers();
        }
    }

    private void publishSharers() {
        sharers = new Sharers(
                sharersByTag.keySet().stream().mapToLong(Long::longValue).toArray(),
                sharersByTag.values().toArray(new QueuePair[0]));
    }

    @Nullable
    QueuePair sharer(long tag) {
        Sharers current = sharers;
        int found = Arrays.binarySearch(current.tags, tag);
        return found < 0 ? null : current.queuePairs[found];
    }
}

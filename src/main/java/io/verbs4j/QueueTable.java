package io.verbs4j;

import io.verbs4j.internal.spi.CompletionBatch;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Finds the queue that a completion belongs to. Look-ups and removals allocate nothing, and look-ups take no lock. */
final class QueueTable {
    /** A request's id is a key and the request's number, 32 bits each. A key is a generation and a place here. */
    private static final int PLACE_BITS = 20;

    private static final int PLACE_MASK = (1 << PLACE_BITS) - 1;

    /** A queue pair's tag as a key of a map. Look-ups share one that is changed, so that they box nothing. */
    private static final class Tag {
        long value;

        Tag(long value) {
            this.value = value;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Tag tag && tag.value == value;
        }

        @Override
        public int hashCode() {
            return Long.hashCode(value);
        }
    }

    private volatile @Nullable WorkQueue[] queues = new WorkQueue[4];
    private int[] freeKeys = new int[4];
    private int free;
    private int used;

    /** The queue pairs that take receives from shared queues. */
    private final Map<Tag, QueuePair> sharers = new ConcurrentHashMap<>();

    /** Used only by the owner of the poller's gate. */
    private final Tag wanted = new Tag(0);

    synchronized void add(WorkQueue queue) {
        @Nullable WorkQueue[] table = queues;
        if (free == 0 && used == table.length) {
            freeKeys = new int[2 * used];
            table = Arrays.copyOf(table, 2 * used);
        }
        int key = free == 0 ? used++ : freeKeys[--free] + (1 << PLACE_BITS);
        queue.idBase = (long) key << Integer.SIZE;
        table[key & PLACE_MASK] = queue;
        queues = table;
    }

    synchronized void remove(WorkQueue queue) {
        int place = placeOf(queue.idBase);
        if (queues[place] == queue) {
            queues[place] = null;
            freeKeys[free++] = (int) (queue.idBase >>> Integer.SIZE);
        }
    }

    static int placeOf(long id) {
        return (int) (id >>> Integer.SIZE) & PLACE_MASK;
    }

    @Nullable
    WorkQueue at(int place) {
        return queues[place];
    }

    /** Returns null for a late completion of a queue that has gone. */
    @Nullable
    WorkQueue find(long id) {
        @Nullable WorkQueue[] table = queues;
        int place = placeOf(id);
        WorkQueue queue = place < table.length ? table[place] : null;
        return queue != null && (id ^ queue.idBase) >>> Integer.SIZE == 0 ? queue : null;
    }

    List<WorkQueue> all() {
        return Arrays.stream(queues).filter(Objects::nonNull).toList();
    }

    /** Tells the send queues of entries whose callbacks have not been made yet. */
    void preview(CompletionBatch batch, int count) {
        for (int index = 0; index < count; index++) {
            long id = batch.id(index);
            if (find(id) instanceof SendQueue sends) {
                sends.outcomes.preview((int) id, batch.succeeded(index));
            }
        }
    }

    void addSharer(QueuePair queuePair) {
        sharers.put(new Tag(queuePair.pair.tag()), queuePair);
    }

    void removeSharer(QueuePair queuePair) {
        wanted.value = queuePair.pair.tag();
        sharers.remove(wanted, queuePair);
    }

    @Nullable
    QueuePair sharer(long tag) {
        wanted.value = tag;
        return sharers.get(wanted);
    }
}

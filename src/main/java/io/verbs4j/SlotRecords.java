package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.ledger.Site;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who has each slot of a shelf. In checked mode it also poisons the free ones, and finds writes to them. */
final class SlotRecords {
    private static final long POISON = 0xdbdbdbdbdbdbdbdbL;

    private final MemoryRegion slab;
    private final long start;
    private final int slotSize;
    private final AtomicReferenceArray<@Nullable Origin> borrowers;
    private final @Nullable Throwable[] closedAt;

    SlotRecords(MemoryRegion slab, long start, int slotSize, int slots) {
        this.slab = slab;
        this.start = start;
        this.slotSize = slotSize;
        borrowers = new AtomicReferenceArray<>(slots);
        closedAt = new Throwable[CheckedMode.ON ? slots : 0];
        if (CheckedMode.ON) {
            IntStream.range(0, slots).forEach(this::poison);
        }
    }

    void lent(int slot) {
        if (CheckedMode.ON) {
            checkPoison(slot);
        }
        borrowers.set(slot, new Origin());
    }

    void returned(RegisteredBuffer buffer) {
        borrowers.set(buffer.slot, null);
        if (CheckedMode.ON && slab.isOpen()) {
            closedAt[buffer.slot] = buffer.closedAt;
            poison(buffer.slot);
        }
    }

    Stream<Site.Holding> holdings() {
        return IntStream.range(0, borrowers.length())
                .mapToObj(borrowers::get)
                .filter(Objects::nonNull)
                .map(origin -> new Site.Holding(origin, slab.name(), slotSize));
    }

    private void poison(int slot) {
        ByteBuffer bytes = view(slot);
        while (bytes.hasRemaining()) {
            bytes.putLong(POISON);
        }
    }

    private void checkPoison(int slot) {
        ByteBuffer bytes = view(slot);
        for (int at = 0; at < slotSize; at += Long.BYTES) {
            long changed = bytes.getLong(at) ^ POISON;
            if (changed != 0 && slab.isOpen()) {
                poison(slot);
                throw new IllegalStateException(
                        "a free slot of " + slotSize + " bytes in " + slab + " was written at offset "
                                + (at + Long.numberOfTrailingZeros(changed) / Byte.SIZE)
                                + ", through a stale view or address, or by a peer",
                        closedAt[slot]);
            }
        }
    }

    private ByteBuffer view(int slot) {
        return slab.memory.view(start + (long) slot * slotSize, slotSize);
    }
}

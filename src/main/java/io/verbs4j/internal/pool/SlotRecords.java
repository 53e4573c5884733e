package io.verbs4j.internal.pool;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.ledger.Origin;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Who has each slot of a stack. In checked mode it also poisons the free ones, and finds writes to them. */
final class SlotRecords {
    private static final long POISON = 0xdbdbdbdbdbdbdbdbL;

    private final Slab<?> slab;
    private final long start;
    private final int slotSize;
    private final AtomicReferenceArray<@Nullable Origin> borrowers;
    private final @Nullable Throwable[] closedAt;

    SlotRecords(Slab<?> slab, long start, int slotSize, int slots) {
        this.slab = slab;
        this.start = start;
        this.slotSize = slotSize;
        borrowers = new AtomicReferenceArray<>(slots);
        closedAt = new Throwable[CheckedMode.ON ? slots : 0];
        if (CheckedMode.ON) {
            IntStream.range(0, slots).forEach(this::poison);
        }
    }

    void lent(int slot, @Nullable Origin borrower) {
        if (CheckedMode.ON && slab.isOpen()) {
            checkPoison(slot);
        }
        borrowers.set(slot, borrower);
    }

    void returned(int slot, @Nullable Throwable site) {
        borrowers.set(slot, null);
        if (CheckedMode.ON && slab.isOpen()) {
            closedAt[slot] = site;
            poison(slot);
        }
    }

    @Nullable
    Origin borrower(int slot) {
        return borrowers.get(slot);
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
                                + ", through an unsafe view or a stale address",
                        closedAt[slot]);
            }
        }
    }

    private ByteBuffer view(int slot) {
        return slab.view(start + (long) slot * slotSize, slotSize);
    }
}

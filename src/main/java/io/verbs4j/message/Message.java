package io.verbs4j.message;

import io.verbs4j.internal.transport.Chunk;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A message that was received. A long one stays in the memory where it arrived until it is closed, so that it is copied only
 * when you read it. Keeping messages stalls nothing: beyond 4 MiB for each channel, and after the channel's close, they are
 * on the heap.
 *
 * <p>It can be filled again by {@link MessageChannel#poll}, which then allocates nothing. Not thread-safe.
 */
public final class Message implements AutoCloseable {
    private static final byte[] NO_BYTES = {};

    /** A range of a chunk that is on loan, and the place in {@link #heap} before which it belongs. */
    private static final class Loan {
        @Nullable
        Chunk chunk;

        int from;
        int count;
        int before;
    }

    /** All bytes that are not on loan, in order. */
    private byte[] heap = NO_BYTES;

    private int heapLength;
    private List<Loan> loans = List.of();
    private int loanCount;
    private int length;
    private boolean closed;

    /** Set while there are loans. Its lock then guards the fields above, since its close moves them to the heap. */
    private volatile @Nullable Inbox lender;

    /** Creates an empty message, to be filled by {@link MessageChannel#poll}. */
    public Message() {}

    /** Returns the length in bytes. */
    public int length() {
        return length;
    }

    /** Returns the bytes in a new array. */
    public byte[] bytes() {
        byte[] bytes = new byte[length];
        getBytes(0, bytes, 0, length);
        return bytes;
    }

    /** Returns the bytes as UTF-8 text. */
    public String text() {
        return new String(bytes(), StandardCharsets.UTF_8);
    }

    /** Copies a range into an array. */
    public void getBytes(int offset, byte[] target, int targetOffset, int count) {
        if (lender == null) {
            check(offset, count);
            System.arraycopy(heap, offset, target, targetOffset, count);
        } else {
            getBytes(offset, ByteBuffer.wrap(target, targetOffset, count));
        }
    }

    /** Fills the remaining bytes of a buffer from an offset, and advances its position. */
    public void getBytes(int offset, ByteBuffer target) {
        check(offset, target.remaining());
        Inbox inbox = lender;
        if (inbox == null) {
            target.put(heap, offset, target.remaining());
            return;
        }
        inbox.lock.lock();
        try {
            gather(offset, target);
        } finally {
            inbox.lock.unlock();
        }
    }

    private void check(int offset, int count) {
        if (closed) {
            throw new IllegalStateException("the message is closed");
        }
        Objects.checkFromIndexSize(offset, count, length);
    }

    private void gather(int offset, ByteBuffer target) {
        int skip = offset;
        int start = 0;
        for (int at = 0; at < loanCount; at++) {
            Loan loan = loans.get(at);
            if (skip < loan.before - start) {
                target.put(heap, start + skip, Math.min(loan.before - start - skip, target.remaining()));
            }
            skip = Math.max(0, skip - (loan.before - start));
            if (skip < loan.count) {
                Objects.requireNonNull(loan.chunk)
                        .copy(loan.from + skip, target, Math.min(loan.count - skip, target.remaining()));
            }
            skip = Math.max(0, skip - loan.count);
            start = loan.before;
        }
        target.put(heap, start + skip, target.remaining());
    }

    /** Gives its memory back. It may be called more than once. */
    @Override
    public void close() {
        clear();
        closed = true;
    }

    /** Takes the lock of its lender, so the caller must hold no other. */
    void clear() {
        Inbox inbox = lender;
        if (inbox != null) {
            inbox.lock.lock();
            try {
                endLoans(inbox);
            } finally {
                inbox.lock.unlock();
            }
        }
        heapLength = 0;
        length = 0;
        closed = false;
    }

    private void endLoans(Inbox inbox) {
        for (int at = 0; at < loanCount; at++) {
            Loan loan = loans.get(at);
            inbox.giveBack(Objects.requireNonNull(loan.chunk));
            loan.chunk = null;
        }
        loanCount = 0;
        inbox.borrowers.remove(this);
        lender = null;
    }

    /** Ends its loans. A message whose memory has gone with its domain is closed instead. */
    void moveToHeap(Inbox inbox) {
        byte[] bytes = new byte[length];
        try {
            gather(0, ByteBuffer.wrap(bytes));
        } catch (IllegalStateException domainClosed) {
            bytes = NO_BYTES;
            closed = true;
        }
        heap = bytes;
        heapLength = bytes.length;
        endLoans(inbox);
    }

    /** The array grows with the bytes that have come, and never on the peer's word alone. */
    void appendCopy(ByteBuffer source, int count, int stillToCome) {
        int needed = heapLength + count;
        if (needed > heap.length) {
            heap = Arrays.copyOf(heap, needed + Math.min(needed, stillToCome));
        }
        source.get(heap, heapLength, count);
        heapLength = needed;
        length += count;
    }

    void appendLoan(Inbox inbox, Chunk chunk, int from, int count) {
        if (loanCount == loans.size()) {
            loans = loans.isEmpty() ? new ArrayList<>() : loans;
            loans.add(new Loan());
        }
        Loan loan = loans.get(loanCount++);
        loan.chunk = chunk;
        loan.from = from;
        loan.count = count;
        loan.before = heapLength;
        length += count;
        if (lender == null) {
            lender = inbox;
            inbox.borrowers.add(this);
        }
    }

    /** Moves the contents to an empty message, and takes that one's spare room in exchange. */
    void moveTo(Message empty, Inbox inbox) {
        byte[] spareHeap = empty.heap;
        List<Loan> spareLoans = empty.loans;
        empty.heap = heap;
        empty.heapLength = heapLength;
        empty.loans = loans;
        empty.loanCount = loanCount;
        empty.length = length;
        if (lender != null) {
            inbox.borrowers.set(inbox.borrowers.indexOf(this), empty);
            empty.lender = inbox;
            lender = null;
        }
        heap = spareHeap;
        loans = spareLoans;
        heapLength = 0;
        loanCount = 0;
        length = 0;
    }

    @Override
    public String toString() {
        return closed ? "a closed message" : "a message of " + length + " bytes";
    }
}

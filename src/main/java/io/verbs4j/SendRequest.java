package io.verbs4j;

import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RemoteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A reusable request with every option of {@code ibv_send_wr}, for {@link SendQueue#stage}. Naming an operation starts a
 * new request, and clears the segments and options of the last. A queue copies it when it accepts it. Not thread-safe.
 */
public final class SendRequest {
    final Segments segments = new Segments();
    Operation operation = Operation.SEND;
    int flags;
    int extra;
    boolean signaled;

    /** Whether it has been given an operation, or staged. */
    boolean used;

    @Nullable
    RemoteBuffer remote;

    long remoteOffset;
    long operand;
    long replacement;

    @Nullable
    AddressHandle destination;

    /** Creates an empty send. */
    public SendRequest() {}

    private SendRequest start(Operation kind, @Nullable RemoteBuffer target, long offset) {
        if (!used && segments.count() > 0) {
            throw new IllegalStateException(
                    "naming an operation clears a request's segments, so name it first and add them after it");
        }
        used = true;
        segments.clear();
        operation = kind;
        remote = target;
        remoteOffset = offset;
        flags = 0;
        extra = 0;
        signaled = false;
        destination = null;
        return this;
    }

    /** Starts a send. */
    public SendRequest send() {
        return start(Operation.SEND, null, 0);
    }

    /** Starts an RDMA write of the segments to a place in a peer's buffer. */
    public SendRequest write(RemoteBuffer target, long targetOffset) {
        return start(Operation.WRITE, Objects.requireNonNull(target), targetOffset);
    }

    /** Starts an RDMA read into the segments from a place in a peer's buffer. */
    public SendRequest read(RemoteBuffer source, long sourceOffset) {
        return start(Operation.READ, Objects.requireNonNull(source), sourceOffset);
    }

    /** Starts a compare-and-swap. It needs one segment of 8 bytes, for the value that was there. */
    public SendRequest compareAndSwap(RemoteBuffer target, long targetOffset, long expected, long newValue) {
        operand = expected;
        replacement = newValue;
        return start(Operation.COMPARE_AND_SWAP, Objects.requireNonNull(target), targetOffset);
    }

    /** Starts a fetch-and-add. It needs one segment of 8 bytes, for the value that was there. */
    public SendRequest fetchAndAdd(RemoteBuffer target, long targetOffset, long addend) {
        operand = addend;
        return start(Operation.FETCH_AND_ADD, Objects.requireNonNull(target), targetOffset);
    }

    /** Starts an atomic write, which takes no segment; see {@link SendQueue#atomicWrite}. */
    public SendRequest atomicWrite(RemoteBuffer target, long targetOffset, long value) {
        operand = value;
        return start(Operation.ATOMIC_WRITE, Objects.requireNonNull(target), targetOffset);
    }

    /** Appends a segment. */
    public SendRequest add(RegisteredBuffer buffer, long offset, long length) {
        segments.add(buffer, offset, length);
        return this;
    }

    /** Returns the request's own list of segments, for code that fills one. */
    public Segments segments() {
        return segments;
    }

    /** Adds immediate data to a send or a write. A write then uses up one of the peer's receives. */
    public SendRequest immediate(int value) {
        flags |= SendChain.IMMEDIATE;
        extra = value;
        return this;
    }

    /** Makes a send invalidate one of the peer's memory windows, by its key. It excludes immediate data. */
    public SendRequest invalidateRemote(int remoteKey) {
        flags |= SendChain.INVALIDATE;
        extra = remoteKey;
        return this;
    }

    /** Addresses a send on a UD queue pair. */
    public SendRequest to(AddressHandle address) {
        destination = Objects.requireNonNull(address);
        return this;
    }

    /** Copies the data of a send or a write when it is staged, so that the buffers can be changed at once. */
    public SendRequest inline() {
        flags |= SendChain.INLINE;
        return this;
    }

    /** Holds the request back until earlier reads and atomics have completed. */
    public SendRequest fence() {
        flags |= SendChain.FENCE;
        return this;
    }

    /** Makes the message wake a peer that sleeps in {@link CompletionQueue#pollSolicited}. */
    public SendRequest solicited() {
        flags |= SendChain.SOLICITED;
        return this;
    }

    /** Has the device report this request itself, so that its callback need not wait for the rest of its batch. */
    public SendRequest signaled() {
        signaled = true;
        return this;
    }
}

package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.verbs4j.ReceiveQueue;
import io.verbs4j.Segments;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.RemoteBuffer;
import java.util.Objects;

/**
 * Stages buffers of a {@link RegisteredByteBufAllocator} on queues, with no copy and no garbage: also their slices,
 * duplicates and composites, which take one segment for each component. Heap buffers and those of other allocators are
 * refused with an {@link IllegalArgumentException}. The staging methods return what the queue's own do, and the caller
 * submits.
 *
 * <p>A request retains the memory until its callback, so a buffer may be released as soon as it is staged. Reference
 * counts and indices are left alone: after a receive or a read, advance the writer index by the completion's length. A
 * buffer that is waiting for data cannot move: growing it beyond its slot throws, as does {@code discardReadBytes}.
 *
 * <p>Not thread-safe: keep one for each thread. It serves any number of queues, and needs no close.
 */
@SuppressWarnings("exports") // see module-info
public final class ByteBufRequests {
    private final SegmentFinder finder = new SegmentFinder();
    private final SendRequest request = new SendRequest();
    private final Segments targets = new Segments();

    /** Creates an instance. */
    public ByteBufRequests() {}

    /** Stages a send of the readable bytes. */
    public boolean send(SendQueue queue, long token, ByteBuf source) {
        if (SegmentFinder.root(source) instanceof RegisteredByteBuf root) {
            int length = source.readableBytes();
            return queue.send(token, root.asSource(), offset(source, root, source.readerIndex(), length), length);
        }
        addReadable(request.send().segments(), source);
        return queue.stage(token, request);
    }

    /** Stages an RDMA write of the readable bytes to a peer's memory. */
    public boolean write(SendQueue queue, long token, ByteBuf source, RemoteBuffer target, long targetOffset) {
        if (SegmentFinder.root(source) instanceof RegisteredByteBuf root) {
            int length = source.readableBytes();
            return queue.write(
                    token,
                    root.asSource(),
                    offset(source, root, source.readerIndex(), length),
                    length,
                    target,
                    targetOffset);
        }
        addReadable(request.write(target, targetOffset).segments(), source);
        return queue.stage(token, request);
    }

    /** Returns where a range of a buffer, or of any view of it, starts in its slot. */
    private static long offset(ByteBuf view, RegisteredByteBuf root, int index, int length) {
        if (view instanceof RegisteredByteBuf && root.refCnt() > 0) {
            return index;
        }
        long offset = view.memoryAddress() - root.slot().address() + index;
        // A slice keeps its length when the buffer beneath it shrinks.
        return Objects.checkFromIndexSize(offset, length, root.capacity());
    }

    /** Stages an RDMA read from a peer's memory into the first {@code length} writable bytes. */
    public boolean read(
            SendQueue queue, long token, ByteBuf target, int length, RemoteBuffer source, long sourceOffset) {
        Objects.checkFromIndexSize(0, length, target.writableBytes());
        if (SegmentFinder.root(target) instanceof RegisteredByteBuf root && !target.isReadOnly()) {
            long offset = offset(target, root, target.writerIndex(), length);
            return queue.read(token, root.asTarget(), offset, length, source, sourceOffset);
        }
        finder.addTarget(request.read(source, sourceOffset).segments(), target, target.writerIndex(), length);
        return queue.stage(token, request);
    }

    /** Stages a receive into the writable bytes. */
    public boolean receive(ReceiveQueue queue, long token, ByteBuf target) {
        if (SegmentFinder.root(target) instanceof RegisteredByteBuf root && !target.isReadOnly()) {
            int length = target.writableBytes();
            long offset = offset(target, root, target.writerIndex(), length);
            return queue.receive(token, root.asTarget(), offset, length);
        }
        return queue.receive(token, addWritable(targets.clear(), target));
    }

    /**
     * Appends the readable bytes to a list, for a {@link SendRequest} with options. Keep the buffer until that is staged.
     *
     * @return the list
     */
    public Segments addReadable(Segments segments, ByteBuf source) {
        finder.addSource(segments, source, source.readerIndex(), source.readableBytes());
        return segments;
    }

    /**
     * Appends the writable bytes to a list. Keep the buffer until that is staged.
     *
     * @return the list
     */
    public Segments addWritable(Segments segments, ByteBuf target) {
        finder.addTarget(segments, target, target.writerIndex(), target.writableBytes());
        return segments;
    }
}

package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Moves a channel's flushed messages into its link. A message that is copied is done at once. One that is sent as it is stays in
 * the outbound buffer until the device has read it, while those behind it go on. Listeners and releases never run under the
 * link's lock. For the event loop only.
 */
final class LinkWriter implements ChannelOutboundBuffer.MessageProcessor {
    /** A buffer that is sent as it is takes a frame of its own and a completion, which pays only for a long one. */
    private static final int LEAST_UNCOPIED = 16 << 10;

    /** A request that reads from a buffer, which it retains, and the place in the stream where its bytes start. */
    private record Attachment(long request, long start, ByteBuf source) {}

    private final Link link;
    private final WritableByteChannel regionTarget = new RegionTarget();
    private final ArrayDeque<Attachment> attachments = new ArrayDeque<>();
    private @Nullable ChannelOutboundBuffer messages;

    /** Places in the stream of buffers: the end of what the link has, and the start of the outbound buffer. */
    private long written;

    private long removed;

    /** During a walk through the messages: the place reached, and an estimate of where they end. */
    private long visited;

    private long expectedEnd;
    private boolean full;

    /** The message being written. A request retains it, and not its parts, since the leak detector tracks the whole. */
    private @Nullable ByteBuf current;

    LinkWriter(Link link) {
        this.link = link;
    }

    /** Says whether the last write ended for lack of room, so that another is in vain until the link changes. */
    boolean isFull() {
        return full;
    }

    /** Writes until all is done, or says false if it has to wait for the link. */
    boolean write(ChannelOutboundBuffer flushed) throws Exception {
        messages = flushed;
        full = false;
        removeDone(flushed);
        for (Object first = flushed.current(); first != null; first = flushed.current()) {
            if (!(first instanceof FileRegion region ? transfer(flushed, region) : gather(flushed))) {
                return false;
            }
        }
        full = false;
        return true;
    }

    private boolean gather(ChannelOutboundBuffer flushed) throws Exception {
        visited = removed;
        expectedEnd = flushed.size() > 1 ? removed + flushed.totalPendingWriteBytes() : 0;
        full = false;
        link.lock.lock();
        try {
            flushed.forEachFlushedMessage(this);
        } finally {
            current = null;
            link.flush();
            link.lock.unlock();
        }
        return removeDone(flushed);
    }

    @Override
    public boolean processMessage(Object message) {
        if (!(message instanceof ByteBuf buffer)) {
            return false;
        }
        current = buffer;
        long skipped = written - visited;
        visited += buffer.readableBytes();
        full = written < visited && !put(buffer, buffer.readerIndex() + (int) skipped, buffer.writerIndex());
        return !full;
    }

    /** Gives a range to the link, and says whether it took all. */
    private boolean put(ByteBuf buffer, int from, int to) {
        if (to - from >= LEAST_UNCOPIED) {
            if (buffer instanceof CompositeByteBuf composite) {
                return putComponents(composite, from, to);
            }
            if (SegmentFinder.root(buffer) instanceof SlotByteBuf root
                    && buffer.hasMemoryAddress()
                    && root.slot().domain() == link.resources().domain()) {
                return attach(root, buffer.memoryAddress() - root.slot().address() + from, to - from);
            }
        }
        for (int at = from; at < to; ) {
            ByteBuffer frame = link.reserve(1, Math.max(to - at, Math.max(visited, expectedEnd) - written));
            if (frame == null) {
                return false;
            }
            int limit = frame.limit();
            int count = Math.min(to - at, frame.remaining());
            try {
                buffer.getBytes(at, frame.limit(frame.position() + count));
            } finally {
                frame.limit(limit);
            }
            at += count;
            written += count;
        }
        return true;
    }

    private boolean putComponents(CompositeByteBuf composite, int from, int to) {
        for (int index = composite.toComponentIndex(from), at = from; at < to; index++) {
            ByteBuf component = composite.internalComponent(index);
            int start = composite.toByteIndex(index);
            int end = Math.min(to, start + component.capacity());
            if (!put(component, at - start, end - start)) {
                return false;
            }
            at = end;
        }
        return true;
    }

    private boolean attach(SlotByteBuf root, long offset, int length) {
        // A slice keeps its length when the buffer beneath it shrinks.
        Objects.checkFromIndexSize(offset, length, root.capacity());
        RegisteredBuffer slot = root.slot();
        for (int done = 0; done < length; ) {
            int count = link.attach(slot, offset + done, length - done);
            if (count == 0) {
                return false;
            }
            attachments.add(new Attachment(
                    link.posted(), written, Objects.requireNonNull(current).retain()));
            written += count;
            done += count;
        }
        return true;
    }

    /** Lets go of the buffers that the device has read. */
    void releaseCompleted() {
        if (attachments.isEmpty()) {
            return;
        }
        long completed;
        link.lock.lock();
        try {
            completed = link.completed();
        } finally {
            link.lock.unlock();
        }
        while (!attachments.isEmpty() && attachments.element().request <= completed) {
            attachments.remove().source.release();
        }
    }

    /** Completes the messages that are done, and says whether there were any. Their listeners may write, or close. */
    private boolean removeDone(ChannelOutboundBuffer flushed) {
        releaseCompleted();
        boolean any = false;
        while (flushed.current() instanceof ByteBuf buffer) {
            long done = (attachments.isEmpty() ? written : attachments.element().start) - removed;
            int length = buffer.readableBytes();
            int count = (int) Math.max(0, Math.min(done, length));
            if (count < length) {
                if (count > 0) {
                    removed += count;
                    buffer.skipBytes(count);
                    flushed.progress(count);
                }
                break;
            }
            flushed.progress(count);
            if (flushed.isEmpty()) {
                // A listener has closed the channel.
                break;
            }
            removed += count;
            flushed.remove();
            any = true;
        }
        return any;
    }

    private boolean transfer(ChannelOutboundBuffer flushed, FileRegion region) throws IOException {
        long count = region.transferred() < region.count() ? region.transferTo(regionTarget, region.transferred()) : 0;
        boolean done = region.transferred() >= region.count();
        if (count > 0) {
            flushed.progress(count);
        }
        if (done) {
            flushed.remove();
        }
        full = !done && count == 0;
        return !full;
    }

    /**
     * Takes a copy of the flushed buffers that the link has had no room for, as far as they fit whole within a limit. A socket
     * would have had them in its send buffer, and so would deliver them after a close.
     */
    ByteBuffer takeUnsent(int limit) {
        ChannelOutboundBuffer flushed = messages;
        List<ByteBuf> parts = new ArrayList<>();
        long start = written;
        if (flushed != null) {
            visited = removed;
            try {
                flushed.forEachFlushedMessage(message -> {
                    if (!(message instanceof ByteBuf buffer) || visited + buffer.readableBytes() - start > limit) {
                        return false;
                    }
                    visited += buffer.readableBytes();
                    if (visited > written) {
                        int count = (int) (visited - written);
                        parts.add(buffer.slice(buffer.writerIndex() - count, count));
                        written = visited;
                    }
                    return true;
                });
            } catch (Exception e) {
                throw new IllegalStateException("cannot read the buffers that wait to be written", e);
            }
        }
        ByteBuffer unsent = ByteBuffer.allocate((int) (written - start));
        parts.forEach(part -> part.getBytes(0, unsent.limit(unsent.position() + part.readableBytes())));
        return unsent.flip();
    }

    /** Completes the messages that {@link #takeUnsent} has taken. */
    void completeTaken() {
        if (messages != null) {
            removeDone(messages);
        }
    }

    /** Ends the writer. The buffers that the device may still read are kept until the link has gone. */
    @SuppressWarnings("FutureReturnValueIgnored") // it cannot fail
    void close() {
        for (Attachment each : attachments) {
            link.resources().released().thenRun(each.source::release);
        }
        // What is in flight never counts as done.
        written = attachments.isEmpty() ? written : attachments.element().start;
        attachments.clear();
    }

    /** Copies as much as the link takes, and returns that count. Takes the lock itself. */
    static int copy(Link link, ByteBuffer source) {
        int start = source.position();
        link.lock.lock();
        try {
            for (ByteBuffer frame; source.hasRemaining() && (frame = link.reserve(1, source.remaining())) != null; ) {
                int count = Math.min(source.remaining(), frame.remaining());
                frame.put(frame.position(), source, source.position(), count).position(frame.position() + count);
                source.position(source.position() + count);
            }
            return source.position() - start;
        } finally {
            link.flush();
            link.lock.unlock();
        }
    }

    private final class RegionTarget implements WritableByteChannel {
        @Override
        public int write(ByteBuffer source) {
            return copy(link, source);
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }
}

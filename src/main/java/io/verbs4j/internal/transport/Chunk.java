package io.verbs4j.internal.transport;

import io.verbs4j.RegisteredBuffer;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** The memory of one frame: a part of a connection's own region, or a buffer of the shared pool. */
public final class Chunk {
    final RegisteredBuffer buffer;
    final int offset;
    final int sizeClass;
    final ByteBuffer bytes;

    /** The messages that still show parts of it. */
    int loans;

    /** Whether it waits to be read, or is being read. */
    boolean unread;

    Chunk(RegisteredBuffer buffer, int offset, int sizeClass) {
        this.buffer = buffer;
        this.offset = offset;
        this.sizeClass = sizeClass;
        bytes = buffer.unsafeView(offset, Frame.size(sizeClass));
    }

    /** Returns the pooled buffer of a chunk that is on loan. Its offsets are those of {@link Inbound#head}. */
    public RegisteredBuffer buffer() {
        return buffer;
    }

    /** Says whether the application has closed the domain, after which {@link #bytes} reads zeros. */
    boolean isGone() {
        VarHandle.loadLoadFence(); // A copy that this is to vouch for must come first.
        return !buffer.isOpen();
    }

    /**
     * Copies from a chunk that is on loan. The caller holds the link's lock.
     *
     * @throws IllegalStateException if its domain has been closed
     */
    public void copy(int from, ByteBuffer target, int count) {
        target.put(target.position(), bytes, from, count).position(target.position() + count);
        if (isGone()) {
            throw new IllegalStateException("the message's memory has gone, since its domain is closed");
        }
    }
}

package io.verbs4j.message;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.internal.transport.Link;
import io.verbs4j.model.RemoteBuffer;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A message or a one-sided request on its way out. Guarded by the link's lock. */
final class Outgoing {
    /** Shorter registered buffers are cheaper to copy than to wait for. */
    private static final int LEAST_UNCOPIED = 1024;

    private byte @Nullable [] array;
    private @Nullable ByteBuffer buffer;
    private @Nullable RegisteredBuffer registered;
    private @Nullable RemoteBuffer remote;
    private long remoteOffset;
    private boolean isRead;
    private long position;
    private long left;

    /** Whether a part of it has gone, so that it cannot be withdrawn. */
    boolean begun;

    /** The device is done with its memory once the link has completed this many requests. */
    long lastRequest;

    boolean done;

    @Nullable
    Exception failure;

    @Nullable
    CompletableFuture<Void> future;

    Outgoing of(byte[] source, int offset, int length) {
        array = source;
        return range(offset, length);
    }

    Outgoing of(ByteBuffer source) {
        buffer = source;
        return range(source.position(), source.remaining());
    }

    Outgoing of(RegisteredBuffer source, long offset, long length) {
        registered = source;
        return range(offset, length);
    }

    Outgoing oneSided(boolean read, RemoteBuffer peer, long peerOffset) {
        isRead = read;
        remote = Objects.requireNonNull(peer, "the remote buffer is null");
        remoteOffset = peerOffset;
        return this;
    }

    private Outgoing range(long offset, long length) {
        position = offset;
        left = length;
        return this;
    }

    /** Has its end reported through a future. */
    CompletableFuture<Void> newFuture() {
        future = new Uncancellable();
        return future;
    }

    /** Makes it ready for another use. */
    void reset() {
        array = null;
        buffer = null;
        registered = null;
        remote = null;
        failure = null;
        begun = false;
        done = false;
        lastRequest = 0;
    }

    boolean isOneSided() {
        return remote != null;
    }

    /** Passes on as much as the link takes, and says whether that was all. */
    boolean advance(Link link) {
        RegisteredBuffer local = registered;
        if (local != null && !local.isOpen()) {
            throw new IllegalStateException(local + " is closed");
        }
        if (remote != null) {
            begun = link.transfer(isRead, Objects.requireNonNull(local), position, left, remote, remoteOffset);
            lastRequest = link.posted();
            return begun;
        }
        boolean uncopied = local != null && (left >= LEAST_UNCOPIED || lastRequest > 0);
        if (!begun) {
            ByteBuffer frame = link.reserve(Integer.BYTES, Integer.BYTES + (uncopied ? 0 : left));
            if (frame == null) {
                return false;
            }
            frame.putInt((int) left);
            begun = true;
        }
        while (left > 0) {
            int count = uncopied ? link.attach(Objects.requireNonNull(local), position, left) : copy(link);
            if (count == 0) {
                return false;
            }
            lastRequest = uncopied ? link.posted() : 0;
            position += count;
            left -= count;
        }
        return true;
    }

    private int copy(Link link) {
        ByteBuffer frame = link.reserve(1, left);
        if (frame == null) {
            return 0;
        }
        int count = (int) Math.min(left, frame.remaining());
        if (array != null) {
            frame.put(array, (int) position, count);
        } else if (buffer != null) {
            frame.put(frame.position(), buffer, (int) position, count).position(frame.position() + count);
        } else {
            int limit = frame.limit();
            try {
                Objects.requireNonNull(registered).getBytes(position, frame.limit(frame.position() + count));
            } finally {
                frame.limit(limit);
            }
        }
        return count;
    }

    /** A future whose work goes on whatever becomes of it, so that it would be wrong to show it as cancelled. */
    private static final class Uncancellable extends CompletableFuture<Void> {
        @Override
        public boolean cancel(boolean mayInterruptIfRunning) {
            return false;
        }
    }
}

package io.verbs4j.internal.transport;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The sending half of a link: the frame that is being filled, and the requests in flight. Guarded by the link's lock. */
final class Outbound {
    static final int DEPTH = 16;
    static final int REGION_BYTES = DEPTH * Frame.SMALL;

    private final Spares spares;
    private final SendQueue queue;
    private final Credits credits;
    private final SendRequest request = new SendRequest();

    /** Each request has the small chunk of its number, and may hold a pooled one instead. */
    private final Chunk[] small = new Chunk[DEPTH];

    private final @Nullable Chunk[] pooled = new Chunk[DEPTH];

    /** The data frame that is being filled. It has a claim on the next credit and the next request. */
    private @Nullable Chunk open;

    private boolean lastWasFull;
    private int wantedClass;

    /** The largest class that was needed since the last {@link #review}. */
    private int neededClass;

    /** The frames to send until the peer has no large receive left. A posted receive cannot be taken back, only filled. */
    private int toFill;

    long posted;
    long completed;

    Outbound(SendQueue queue, Credits credits, RegisteredBuffer region, Adapter adapter) {
        this.queue = queue;
        this.credits = credits;
        spares = new Spares(adapter);
        Arrays.setAll(small, at -> new Chunk(region, Inbound.REGION_BYTES + at * Frame.SMALL, 0));
    }

    boolean hasRoom() {
        return posted - completed < DEPTH;
    }

    boolean isOpen() {
        return open != null;
    }

    private int slot() {
        return (int) posted & (DEPTH - 1);
    }

    /** See {@link Link#reserve}. */
    @Nullable
    ByteBuffer reserve(int least, long wanted) {
        Chunk frame = open;
        if (frame != null) {
            if (frame.bytes.remaining() >= least) {
                return frame.bytes;
            }
            need(frame.bytes.position() + wanted);
            flush();
            lastWasFull = true;
        }
        boolean large = wanted > Frame.SMALL - Frame.HEADER;
        if (large) {
            need(wanted);
        }
        if (!credits.maySendData() || !hasRoom()) {
            return null;
        }
        int size = credits.nextSize();
        if ((large || lastWasFull) && size > Frame.SMALL && spares.has(1)) {
            frame = spares.take();
            pooled[slot()] = frame;
        } else {
            frame = small[slot()];
        }
        open = frame;
        return frame.bytes.limit(Math.min(size, frame.bytes.capacity())).position(Frame.HEADER);
    }

    /** Asks for frames that hold such a payload, if they are larger than those wanted so far. */
    private void need(long payload) {
        neededClass = Math.max(neededClass, Math.min(Frame.classFor(payload), credits.peerLargestClass()));
        if (neededClass > wantedClass) {
            wantedClass = neededClass;
            spares.resize(wantedClass);
            toFill = 0;
        }
    }

    void flush() {
        Chunk frame = open;
        if (frame != null) {
            open = null;
            lastWasFull = false;
            send(frame, Frame.DATA, frame.bytes.position(), frame.sizeClass > 0);
        }
    }

    /** See {@link Link#attach}. */
    int attach(RegisteredBuffer source, long offset, long length) {
        need(length);
        if (reserve(1, 1) == null) {
            return 0;
        }
        Chunk frame = Objects.requireNonNull(open);
        int filled = frame.bytes.position();
        int count = (int) Math.min(length, credits.nextSize() - filled);
        request.send().add(frame.buffer, frame.offset, filled).add(source, offset, count);
        open = null;
        lastWasFull = false;
        frame.bytes.putLong(0, credits.spend(Frame.DATA, wantedClass));
        submit(queue.stage(posted, request), true);
        return count;
    }

    /** Sends a frame without a payload. No frame may be open. */
    void sendEmpty(int flags) {
        send(small[slot()], flags, Frame.HEADER, (flags & Frame.CLOSE) != 0);
    }

    private void send(Chunk frame, int flags, int length, boolean signaled) {
        frame.bytes.putLong(0, credits.spend(flags, wantedClass));
        toFill -= toFill > 0 ? 1 : 0;
        submit(queue.send(posted, frame.buffer, frame.offset, length), signaled);
    }

    /** Posts a one-sided request. No frame may be open. */
    void transfer(boolean read, RegisteredBuffer local, long offset, long length, RemoteBuffer remote, long at) {
        submit(
                read
                        ? queue.read(posted, local, offset, length, remote, at)
                        : queue.write(posted, local, offset, length, remote, at),
                true);
    }

    private void submit(boolean accepted, boolean signaled) {
        if (!accepted) {
            throw new RdmaException(RdmaException.Reason.CLOSED, "its queue pair is closed");
        }
        posted++;
        if (signaled) {
            queue.submit();
        } else {
            queue.submitUnsignaled();
        }
    }

    void completedOne() {
        free((int) completed++ & (DEPTH - 1));
    }

    private void free(int slot) {
        Chunk chunk = pooled[slot];
        if (chunk != null) {
            pooled[slot] = null;
            spares.put(chunk);
        }
    }

    void fillLargeReceives() {
        while (toFill > 0 && open == null && credits.maySendData() && hasRoom()) {
            sendEmpty(Frame.DATA);
        }
    }

    /** Says whether a later {@link #review} may have something to give back. */
    boolean hasGrown() {
        return spares.isInUse();
    }

    /** Shrinks to what the last period needed, and says whether the pool has had buffers back. */
    boolean review() {
        if (neededClass < wantedClass) {
            wantedClass = neededClass;
            spares.resize(wantedClass);
            toFill = wantedClass == 0 ? credits.peerReceives() : 0;
        }
        neededClass = 0;
        return spares.review();
    }

    void end() {
        open = null;
        spares.resize(0);
        for (int slot = 0; slot < DEPTH; slot++) {
            free(slot);
        }
    }
}

package io.verbs4j.message;

import io.verbs4j.internal.transport.Chunk;
import io.verbs4j.internal.transport.Failures;
import io.verbs4j.internal.transport.Link;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Cuts a link's incoming stream into messages, each a length of four bytes and then its bytes. Guarded by the link's lock. */
final class Inbox {
    /** Shorter pieces are cheaper to copy than to keep. */
    private static final int LEAST_LOAN = 16 << 10;

    private static final int BETWEEN_MESSAGES = -1;

    final ReentrantLock lock;
    final List<Message> borrowers = new ArrayList<>();

    private final Link link;
    private final int limit;

    /** The start of a message whose end has not come. It is kept here, so that a timeout loses nothing. */
    private final Message partial = new Message();

    private int missing = BETWEEN_MESSAGES;
    private @Nullable ProtocolException violation;

    Inbox(Link link, int limit) {
        this.link = link;
        this.limit = limit;
        lock = link.lock;
    }

    /** Fills an empty message if a whole one has come. */
    boolean take(Message into) throws IOException {
        for (ByteBuffer head = head(); head != null; head = head()) {
            int count = Math.min(missing, head.remaining());
            missing -= count;
            Message target = missing == 0 && partial.length() == 0 ? into : partial;
            Chunk chunk = count >= LEAST_LOAN ? link.inbound.borrow() : null;
            if (chunk == null) {
                append(target, head, count);
            } else {
                target.appendLoan(this, chunk, head.position(), count);
                head.position(head.position() + count);
            }
            link.consumed(head);
            if (missing == 0) {
                missing = BETWEEN_MESSAGES;
                if (target != into) {
                    partial.moveTo(into, this);
                }
                return true;
            }
        }
        return false;
    }

    private void append(Message target, ByteBuffer head, int count) {
        try {
            target.appendCopy(head, count, missing);
        } catch (OutOfMemoryError e) {
            missing += count;
            throw e;
        }
    }

    /** Reads what has come, across the bounds of messages, and returns the count. */
    int read(ByteBuffer target) throws IOException {
        if (partial.length() > 0) {
            throw new IllegalStateException(
                    "a receive has begun a message, and must finish it before a stream can read");
        }
        int start = target.position();
        for (ByteBuffer head; target.hasRemaining() && (head = head()) != null; ) {
            int count = Math.min(Math.min(missing, head.remaining()), target.remaining());
            target.put(target.position(), head, head.position(), count).position(target.position() + count);
            head.position(head.position() + count);
            missing = missing == count ? BETWEEN_MESSAGES : missing - count;
            link.consumed(head);
        }
        return target.position() - start;
    }

    /** Returns the next bytes, once the length of their message has been read. */
    private @Nullable ByteBuffer head() throws IOException {
        if (violation != null) {
            throw Failures.again(violation);
        }
        ByteBuffer head = link.inbound.head();
        if (head != null && missing == BETWEEN_MESSAGES) {
            if (head.remaining() < Integer.BYTES) {
                throw drop("the peer split the length of a message");
            }
            int length = head.getInt();
            if (length < 0 || length > limit) {
                throw drop("the peer began a message of " + Integer.toUnsignedString(length)
                        + " bytes, and the limit is " + limit);
            }
            missing = length;
        }
        return head;
    }

    private ProtocolException drop(String offence) {
        ProtocolException found = new ProtocolException(link.resources() + " was dropped: " + offence);
        violation = found;
        link.fail(found);
        return found;
    }

    /** Says whether the peer has ended in good order, and all has been read. Throws if nothing can come for another reason. */
    boolean isAtEnd() throws IOException {
        if (link.inbound.head() != null) {
            return false;
        }
        if (link.hasPeerEnded()) {
            if (missing != BETWEEN_MESSAGES) {
                throw drop("the peer ended its stream in the middle of a message");
            }
            return true;
        }
        if (link.hasEnded()) {
            partial.clear();
            throw link.whyNotWritable();
        }
        return false;
    }

    void giveBack(Chunk chunk) {
        link.giveBack(chunk);
    }

    void close() {
        partial.clear();
        while (!borrowers.isEmpty()) {
            borrowers.get(0).moveToHeap(this);
        }
    }
}

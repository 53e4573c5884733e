package io.verbs4j.internal.transport;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * One connection: a byte stream in each direction. Only {@link #await} blocks. The caller holds {@link #lock} for every
 * method that does not say otherwise.
 *
 * <p>A link has no thread. Its owner calls {@link #poll}, and is called back when it should and has not. A link that has
 * ended has given back its queues and memory, but what had arrived can still be read. Trouble never throws: it ends the link,
 * and shows in {@link #failure}.
 */
public final class Link {
    public final ReentrantLock lock = new ReentrantLock();
    public final Inbound inbound;

    final Attendant attendant = new Attendant(this);

    private final Credits credits = new Credits();
    private final Outbound outbound;
    private final LinkResources resources;
    private final CompletionQueue completions;
    private final Handler handler = new Handler();
    private final Sleepers sleepers;
    private final Liveness liveness;

    private int peerMaxMessage;

    /** An accepting end stays silent until the first frame has come, as iWARP demands. */
    private boolean maySend;

    /** The {@link Frame#END} and {@link Frame#CLOSE} flags that this end must send, and those that it has sent. */
    private int flagsWanted;

    private int flagsSent;

    /** The number of the request that carried our close. */
    private long closeRequest = Long.MAX_VALUE;

    private boolean closedFirst;
    private boolean closed;
    private boolean ended;

    /** Why the first request failed. It ends the link once the frames that did arrive have been taken. */
    private @Nullable String firstError;

    private volatile @Nullable IOException failure;

    /** Takes over a share of the adapter. It makes control calls, so it may block. */
    Link(Adapter adapter, Settings settings) {
        resources = new LinkResources(adapter);
        completions = resources.completions;
        sleepers = new Sleepers(lock, completions, handler);
        liveness = new Liveness(settings);
        try {
            RegisteredBuffer region = resources.region.buffer();
            outbound = new Outbound(resources.queuePair.sends(), credits, region, adapter);
            inbound = new Inbound(resources.queuePair.receives(), credits, region, adapter);
        } catch (RuntimeException | Error e) {
            resources.abandon();
            throw e;
        }
    }

    /** Needs no lock. */
    public LinkResources resources() {
        return resources;
    }

    /** Begins after the handshake. Takes the lock itself. */
    void start(Connection connection, Hello peer, boolean connecting) {
        lock.lock();
        try {
            resources.connected(connection);
            credits.start(peer);
            peerMaxMessage = peer.maxMessage();
            liveness.start(peer, connecting);
            maySend = connecting;
            Ticker.add(attendant);
            service();
            watch();
        } finally {
            lock.unlock();
        }
    }

    /** Sets what to call when the link should be polled, or has changed. It is called on any thread, and must only hand over. */
    public void setOwner(Runnable callback) {
        attendant.setOwner(callback);
    }

    /** Has the owner called once, when a poll may find something. */
    public void watch() {
        if (!ended) {
            attendant.watch();
        }
    }

    /** Polls, and says whether it found nothing that the owner needs to know. */
    boolean pollHeartbeat() {
        long completed = outbound.completed;
        int count = ended ? 0 : completions.poll(handler, Sleepers.POLL_LIMIT);
        if (count < 0 || credits.hasNews || firstError != null || ended || outbound.completed != completed) {
            afterPoll(count);
            return false;
        }
        service();
        return !ended;
    }

    /** Takes completions and answers them. Says whether anything has changed. */
    public boolean poll() {
        attendant.notePoll();
        if (ended) {
            return false;
        }
        int count = completions.poll(handler, Sleepers.POLL_LIMIT);
        if (count != 0) {
            afterPoll(count);
        }
        attendant.catchUp();
        return count != 0 || ended;
    }

    private void afterPoll(int count) {
        if (count == CompletionQueue.CLOSED || (firstError != null && inbound.isExhausted())) {
            broke("its device was closed or removed");
        }
        service();
        sleepers.wake();
    }

    /** Gives up the lock, and sleeps until the link may have changed or the time is up. */
    public void await(long nanos) throws InterruptedException {
        int count;
        try {
            count = sleepers.await(nanos, ended);
        } finally {
            attendant.notePoll();
        }
        if (count != 0) {
            afterPoll(count);
        }
    }

    /** Gives up the lock, and polls up to that many times, until the link may have changed. Says whether completions came. */
    public boolean spin(int turns) {
        attendant.notePoll();
        int count = ended ? 0 : sleepers.spin(turns);
        if (count != 0) {
            afterPoll(count);
        }
        return count != 0;
    }

    /** Makes the threads in {@link #await} and {@link #spin} look again. */
    public void wake() {
        sleepers.wake();
    }

    public boolean hasSleepers() {
        return sleepers.any();
    }

    /** Sends the grants, heartbeats and endings that are due. */
    private void service() {
        if (ended || !maySend || firstError != null) {
            return;
        }
        if (closed) {
            inbound.discard();
        }
        flagsWanted |= credits.peerClosed ? Frame.END | Frame.CLOSE : 0;
        try {
            while (flagsWanted != flagsSent || liveness.isBeatDue() || credits.isGrantDue()) {
                inbound.replenish();
                if (outbound.isOpen()) {
                    outbound.flush();
                } else if (credits.maySendControl() && outbound.hasRoom()) {
                    if (((flagsWanted & ~flagsSent) & Frame.CLOSE) != 0) {
                        closeRequest = outbound.posted;
                    }
                    outbound.sendEmpty(flagsWanted & ~flagsSent);
                    flagsSent = flagsWanted;
                } else {
                    break;
                }
                liveness.sent();
            }
            outbound.fillLargeReceives();
        } catch (RdmaException | IllegalStateException e) {
            broke(String.valueOf(e.getMessage()));
        }
        // Where a completion does not prove arrival, the peer's answer does. The end that answers waits to be cut off.
        boolean answered = closedFirst && credits.peerClosed && (flagsSent & Frame.CLOSE) != 0;
        if (answered || (resources.acknowledges && outbound.completed > closeRequest)) {
            end(null);
        }
    }

    /**
     * Follows a read from what {@link Inbound#head} returned.
     *
     * @throws SocketException if the domain was closed meanwhile, so that the bytes just read may be zeros
     */
    public void consumed(ByteBuffer head) throws SocketException {
        if (inbound.hasLost(head)) {
            throw new SocketException(resources + " has lost its memory, since its domain is closed");
        }
        if (inbound.advance() && credits.isGrantDue()) {
            service();
        }
    }

    /** Ends a loan from {@link Inbound#borrow}, also after the link has ended. */
    public void giveBack(Chunk chunk) {
        inbound.giveBack(chunk);
        if (ended) {
            resources.trimSoon();
        }
    }

    /** Drops all that waits to be read. */
    public void discardInput() {
        inbound.discard();
        service();
    }

    /** Moves unread frames to the heap, within a limit, so that the peer gets credits although nobody reads. */
    public void absorb() {
        inbound.absorb();
        service();
    }

    /**
     * Returns a buffer with at least {@code least} bytes of room, or null until credits come. The caller writes by moving its
     * position, leaves the limit as it was, and calls {@link #flush} in the end.
     *
     * @param wanted how many bytes the caller has to write, by which the window grows
     */
    public @Nullable ByteBuffer reserve(int least, long wanted) {
        try {
            return isWritable() && maySend ? outbound.reserve(least, wanted) : null;
        } catch (RdmaException | IllegalStateException e) {
            broke(String.valueOf(e.getMessage()));
            return null;
        }
    }

    /**
     * Sends what has been written, and after it as much of a range as the frame takes, without a copy. Returns that count,
     * which is 0 until credits come. The device reads the range until {@link #completed} reaches what {@link #posted}
     * returns after this call.
     */
    public int attach(RegisteredBuffer source, long offset, long length) {
        try {
            return isWritable() && maySend ? outbound.attach(source, offset, length) : 0;
        } catch (RdmaException | IllegalStateException | IllegalArgumentException e) {
            broke(String.valueOf(e.getMessage()));
            return 0;
        }
    }

    /** Posts a one-sided read or write behind all that has been written, and says whether there was room. Misuse throws. */
    public boolean transfer(
            boolean read, RegisteredBuffer local, long offset, long length, RemoteBuffer remote, long remoteOffset) {
        flush();
        if (ended || !maySend || !outbound.hasRoom()) {
            return false;
        }
        outbound.transfer(read, local, offset, length, remote, remoteOffset);
        return true;
    }

    /** Sends what has been written. It needs no further credit. */
    public void flush() {
        if (outbound.isOpen()) {
            try {
                outbound.flush();
                // After the send, where it adds nothing to the latency. The next frame grants these.
                inbound.replenish();
                attendant.endRest();
            } catch (RdmaException | IllegalStateException e) {
                broke(String.valueOf(e.getMessage()));
            }
        }
    }

    public long posted() {
        return outbound.posted;
    }

    public long completed() {
        return outbound.completed;
    }

    /** Needs no lock. */
    public int peerMaxMessage() {
        return peerMaxMessage;
    }

    /** Says whether the handshake is over, which for an accepting end takes the peer's first frame. */
    public boolean isGreeted() {
        return maySend;
    }

    public boolean isWritable() {
        return flagsWanted == 0 && !ended;
    }

    /** Says whether the peer has ended its stream in good order. Bytes may still wait to be read. */
    public boolean hasPeerEnded() {
        return credits.peerEnded && !inbound.hasLostBytes();
    }

    public boolean hasEnded() {
        return ended;
    }

    /** Returns what broke the link, if anything did. Needs no lock. */
    public @Nullable IOException failure() {
        return failure;
    }

    /** Returns a new exception that says why nothing more can be written. */
    public IOException whyNotWritable() {
        if (failure != null) {
            return Failures.again(failure);
        }
        return new SocketException(
                credits.peerClosed && !closed ? resources + " was closed by the peer" : resources + " is shut down");
    }

    /** Ends our stream behind all that has been written. */
    public void shutdownOutput() {
        flagsWanted |= Frame.END;
        service();
        sleepers.wake();
    }

    /** Starts an orderly close, which the link finishes by itself. The owner is not called again. */
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        closedFirst = !credits.peerClosed;
        flagsWanted |= Frame.END | Frame.CLOSE;
        attendant.forgetOwner();
        resources.ownerDone();
        inbound.discard();
        service();
        poll();
        watch();
        sleepers.wake();
    }

    /** Ends the link at once, for a cause. */
    public void fail(IOException cause) {
        end(cause);
    }

    private void broke(String why) {
        String cause = firstError == null ? why : firstError;
        end(credits.peerClosed ? null : new SocketException(resources + " broke: " + cause));
    }

    private void end(@Nullable IOException cause) {
        if (ended) {
            return;
        }
        ended = true;
        failure = cause;
        Ticker.remove(attendant);
        try {
            outbound.end();
            inbound.end();
        } finally {
            resources.releaseSoon();
            sleepers.wake();
            attendant.callOwner();
        }
    }

    boolean isClosed() {
        return closed;
    }

    /** Returns the tick until which the link has nothing to do, or 0 if it has been busy since the last call. */
    long takeIdleUntil() {
        boolean busy = credits.hasNews || outbound.hasGrown() || inbound.hasGrown();
        credits.hasNews = false;
        return busy ? 0 : liveness.nextDeadline();
    }

    /** Does what is due at a tick. */
    void keepTime() {
        if (ended) {
            return;
        }
        boolean due = liveness.tick((flagsWanted & Frame.CLOSE) != 0, firstError != null);
        if (liveness.isReviewDue()) {
            boolean gaveBack = outbound.review();
            if (inbound.review() || gaveBack) {
                resources.trimSoon();
                due = true;
            }
        }
        if (due) {
            // An owner that is held up must not look dead to the peer, nor take the peer for dead.
            attendant.pollForOwner();
            service();
            String verdict = liveness.verdict();
            if (verdict != null) {
                broke(verdict);
            }
        }
    }

    private final class Handler implements CompletionHandler {
        @Override
        public void onSuccess(Completion completion) {
            if (ended) {
                return;
            }
            if (completion.token() >= 0) {
                outbound.completedOne();
                return;
            }
            try {
                inbound.arrived(completion.isRemoteWrite() ? 0 : (int) completion.length());
                maySend = true;
                liveness.heard();
            } catch (ProtocolException e) {
                end(new ProtocolException(resources + " was dropped: " + e.getMessage()));
            }
        }

        /** The link ends only behind every frame that did arrive. */
        @Override
        public void onFailure(Completion completion, RequestFailure error) {
            if (firstError == null) {
                firstError = error.message().replaceFirst("^.* The cause: ", "");
            }
            if (completion.token() < 0) {
                inbound.failed(completion.token());
            }
        }
    }
}

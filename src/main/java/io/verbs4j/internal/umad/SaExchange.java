package io.verbs4j.internal.umad;

import static io.verbs4j.internal.umad.MadConstants.*;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.umad.MadLayouts.SaPacket;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sends a request until it is answered. MADs get lost, and a manager can restart or hand over at any moment, so each new
 * attempt looks up where the manager is now. Thread-safe: requests take turns.
 */
final class SaExchange {
    /** Three times the node records of a subnet that uses every LID. */
    static final int LONGEST_ANSWER = 16 << 20;

    /** Each further attempt waits twice as long, since a long answer must arrive whole within one. */
    private static final int FIRST_WAIT_MILLIS = 500;

    private static final int PAUSE_MILLIS = 50;

    private final MadPort port;
    private final Duration timeout;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile boolean closed;
    private int transaction;

    /** Reading the port takes a hundred files, so it is kept until a request goes unanswered. */
    private volatile @Nullable LocalPort known;

    SaExchange(MadPort port, Duration timeout) {
        this.port = port;
        this.timeout = timeout;
    }

    /** Makes the next request look at the port again. */
    void forgetPort() {
        known = null;
    }

    /** Returns the answer, which has at least its headers and any status but "busy". */
    ByteBuffer ask(Function<LocalPort, ByteBuffer> request) throws InterruptedException {
        long deadline = Deadline.after(timeout);
        if (!lock.tryLock(Deadline.nanosLeft(deadline), TimeUnit.NANOSECONDS)) {
            throw timedOut("other threads' requests were still waiting");
        }
        try {
            endIfClosed();
            LocalPort local = known;
            if (local == null) {
                local = port.state();
            }
            if (!local.hasManager()) {
                throw new RdmaException(Reason.PORT_DOWN, port + " " + whyNoManager(local));
            }
            return askUntil(deadline, request, local);
        } finally {
            lock.unlock();
        }
    }

    private ByteBuffer askUntil(long deadline, Function<LocalPort, ByteBuffer> request, LocalPort first)
            throws InterruptedException {
        LocalPort local = first;
        for (long wait = FIRST_WAIT_MILLIS; ; wait = Math.min(2 * wait, Integer.MAX_VALUE)) {
            ByteBuffer answer = local.hasManager()
                    ? attempt(request.apply(local), local, (int) Math.min(wait, Deadline.millisLeft(deadline)))
                    : null;
            if (answer != null && (answer.getChar(SaPacket.MAD_HDR__STATUS) & UMAD_STATUS_BUSY) == 0) {
                known = local;
                return answer;
            }
            known = null;
            pause(Math.min(TimeUnit.MILLISECONDS.toNanos(PAUSE_MILLIS), Deadline.nanosLeft(deadline)));
            if (Deadline.nanosLeft(deadline) <= 0) {
                throw timedOut(
                        !local.hasManager()
                                ? "the port " + whyNoManager(local)
                                : "the manager at LID " + local.managerLid()
                                        + (answer != null ? " is busy" : " is silent. Check that it is running"));
            }
            local = port.state();
        }
    }

    /** Returns null if no answer came. */
    private @Nullable ByteBuffer attempt(ByteBuffer request, LocalPort local, int millis) throws InterruptedException {
        request.putLong(SaPacket.MAD_HDR__TID, Integer.toUnsignedLong(++transaction));
        port.send(request.array(), local, Math.max(1, millis)); // With 0 the kernel would expect no answer.
        long start = System.nanoTime();
        int room = SaPacket.SIZE;
        while (true) {
            long waited = System.nanoTime() - start;
            MadPort.Arrival arrival = port.receive(room);
            if (arrival instanceof MadPort.TooLong tooLong) {
                room = checkedLength(tooLong.length(), room);
                arrival = port.receive(room);
            }
            if (arrival instanceof MadPort.Mad mad && isFor(request, ByteBuffer.wrap(mad.bytes()))) {
                return mad.handedBack() ? null : checkedAnswer(request, ByteBuffer.wrap(mad.bytes()));
            }
            if (waited >= TimeUnit.MILLISECONDS.toNanos(millis)) {
                return null;
            }
            // A sleep in poll(2) would hold a virtual thread's carrier, and miss an interrupt and a close.
            pause(Math.min(20_000 + waited / 8, 5_000_000));
        }
    }

    private int checkedLength(int length, int room) {
        if (length <= room || length > LONGEST_ANSWER) {
            port.release(); // The only way past a message without reading it.
            throw SaRecords.malformed(
                    "an answer of " + Integer.toUnsignedString(length) + " bytes, and the limit is " + LONGEST_ANSWER);
        }
        return length;
    }

    /** Tells a request's own answer from a late one to an earlier request. */
    private static boolean isFor(ByteBuffer request, ByteBuffer mad) {
        return mad.limit() >= SaPacket.MAD_HDR__ATTR_ID
                && (int) mad.getLong(SaPacket.MAD_HDR__TID) == (int) request.getLong(SaPacket.MAD_HDR__TID);
    }

    private static ByteBuffer checkedAnswer(ByteBuffer request, ByteBuffer answer) {
        if (answer.limit() < SaPacket.DATA
                || answer.getChar(SaPacket.MAD_HDR__ATTR_ID) != request.getChar(SaPacket.MAD_HDR__ATTR_ID)
                || (answer.get(SaPacket.MAD_HDR__METHOD) & UMAD_METHOD_RESP_MASK) == 0) {
            throw SaRecords.malformed(answer.limit() + " bytes that do not answer the request");
        }
        return answer;
    }

    private void pause(long nanos) throws InterruptedException {
        LockSupport.parkNanos(nanos);
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        endIfClosed();
    }

    private void endIfClosed() {
        if (closed) {
            throw new RdmaException(Reason.CLOSED, "the subnet administrator of " + port + " was closed");
        }
    }

    void checkOpen() {
        if (closed) {
            throw new IllegalStateException("the subnet administrator of " + port + " is closed");
        }
    }

    private static String whyNoManager(LocalPort local) {
        return local.state() < IBV_PORT_INIT
                ? "is down. Check the cable and the switch port"
                : "is waiting for a subnet manager. Start one, such as opensm, on a switch or on one host";
    }

    private RdmaException timedOut(String cause) {
        return new RdmaException(
                Reason.TIMED_OUT,
                "the subnet administrator of " + port + " did not answer in " + timeout.toMillis() + " ms: " + cause);
    }

    /** A request that is under way notices within one pause. */
    void close() {
        closed = true;
        lock.lock();
        try {
            port.release();
        } finally {
            lock.unlock();
        }
    }
}

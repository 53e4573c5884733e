package io.verbs4j.cli.run;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.internal.base.Threads;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * The TCP connection between the conductor and a rank. It opens with eight fixed bytes, the last of them a version.
 * Each message is a signal's number, a length of four bytes, and a body: JSON, the text of a failure, or nothing.
 *
 * <p>Both sides send a beat four times a second, since traffic can outlast any timeout. A peer that fails, leaves or
 * falls silent raises the alarm. Nothing is allocated between two messages.
 */
final class ControlChannel implements AutoCloseable {
    static final byte[] OPENING = "verbs4j\2".getBytes(StandardCharsets.US_ASCII);

    /** Enough for the endpoints of the most queue pairs. Only a timing, which no server accepts, may be longer. */
    static final int LONGEST_BODY = 128 << 10;

    private static final int LONGEST_TIMING = 1 << 20;

    private static final Signal[] SIGNALS = Signal.values();
    private static final int HEADER = 5;
    private static final int LONGEST_TEXT = 2000;
    private static final long BEAT_MILLIS = 250;

    /** A correct peer has at most two messages unread, an answer and a timing. More than this is refused. */
    private static final int MOST_WAITING = 4;

    private record Message(Signal signal, ByteBuffer body) {}

    private final Socket socket;
    private final String peer;
    private final Duration timeout;
    private final Alarm alarm;
    private final BlockingQueue<Optional<Message>> inbox = new LinkedBlockingQueue<>();
    private final ByteBuffer header = ByteBuffer.allocate(HEADER);
    private final DataInputStream in;
    private final OutputStream out;
    private final CountDownLatch ended = new CountDownLatch(1);
    private volatile boolean closed;

    private ControlChannel(Socket socket, String peer, Duration timeout, Alarm alarm) throws IOException {
        this.socket = socket;
        this.peer = peer;
        this.timeout = timeout;
        this.alarm = alarm;
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) timeout.toMillis());
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        out = socket.getOutputStream();
    }

    /** Takes over a socket. Messages call the other side {@code peer}. */
    static ControlChannel open(Socket socket, String peer, Duration timeout, Alarm alarm) throws IOException {
        try {
            ControlChannel channel = new ControlChannel(socket, peer, timeout, alarm);
            alarm.onRaised(() -> channel.inbox.add(Optional.empty()));
            channel.write(OPENING);
            Threads.daemon(channel::read, "verbs4j-cli-reader").start();
            Threads.daemon(channel::beat, "verbs4j-cli-beat").start();
            return channel;
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    void send(Signal signal) {
        write(frame(signal, new byte[0]));
    }

    void send(Signal signal, Object body) {
        write(frame(signal, Wire.encode(body)));
    }

    @SuppressWarnings("EnumOrdinal") // the opening's version covers the order
    static byte[] frame(Signal signal, byte[] body) {
        return ByteBuffer.allocate(HEADER + body.length)
                .put((byte) signal.ordinal())
                .putInt(body.length)
                .put(body)
                .array();
    }

    /** Returns false on failure and raises no alarm: the reader will, with the peer's own message if one has arrived. */
    private boolean write(byte[] bytes) {
        try {
            synchronized (out) {
                out.write(bytes);
            }
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** Says whether a message or a failure is there to be taken. */
    boolean hasNews() {
        return !inbox.isEmpty();
    }

    /** Waits at most the timeout for a message, even if beats keep coming. */
    <T> T takePromptly(Signal expected, Class<T> type) throws InterruptedException {
        return decode(nextPromptly(), Map.of(expected, body -> Wire.decode(body, type)));
    }

    void takePromptly(Signal expected) throws InterruptedException {
        decode(nextPromptly(), Map.of(expected, body -> expected));
    }

    private Optional<Message> nextPromptly() throws InterruptedException {
        alarm.check();
        Optional<Message> next = inbox.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
        if (next == null) {
            throw alarm.raise(silent());
        }
        return next;
    }

    void take(Signal expected) throws InterruptedException {
        take(Map.of(expected, body -> expected));
    }

    <T> T take(Signal expected, Class<T> type) throws InterruptedException {
        return take(Map.of(expected, body -> Wire.decode(body, type)));
    }

    /** Waits for one of some signals, for as long as the peer is alive. */
    <T> T take(Map<Signal, Function<byte[], T>> decoders) throws InterruptedException {
        alarm.check();
        return decode(inbox.take(), decoders);
    }

    private <T> T decode(Optional<Message> next, Map<Signal, Function<byte[], T>> decoders) {
        alarm.check();
        Message message = next.orElseThrow();
        Function<byte[], T> decoder = decoders.get(message.signal);
        if (decoder == null) {
            throw garbled("it is out of turn");
        }
        try {
            return decoder.apply(message.body.array());
        } catch (IllegalArgumentException e) {
            throw garbled(CommandFailure.describe(e));
        }
    }

    private CommandFailure garbled(String why) {
        return new CommandFailure(peer + " sent a bad message: " + why);
    }

    private CommandFailure silent() {
        return new CommandFailure(peer + " did not answer within " + Seconds.format(timeout));
    }

    private void read() {
        try {
            readOpening();
            for (Signal last = Signal.BEAT; last != Signal.FINISH && last != Signal.FINISHED; ) {
                last = readMessage();
            }
        } catch (SocketTimeoutException e) {
            fail(silent());
        } catch (IOException e) {
            fail(new CommandFailure(peer + " went away before the test was over", e));
        } catch (CommandFailure e) {
            fail(e);
        } finally {
            ended.countDown();
        }
    }

    private void fail(CommandFailure failure) {
        if (!closed) {
            alarm.raise(failure);
        }
    }

    private void readOpening() throws IOException {
        for (int at = 0; at < OPENING.length; at++) {
            int found = in.readUnsignedByte();
            if (found != OPENING[at]) {
                throw new CommandFailure(
                        at < OPENING.length - 1
                                ? peer + " does not speak the verbs4j handshake; if it is a stock tool, add --peer"
                                : peer + " is another release of verbs4j: its handshake has version " + found
                                        + " and this one's has " + OPENING[at] + "; run the same release at both ends");
            }
        }
    }

    private Signal readMessage() throws IOException {
        in.readFully(header.array());
        int number = header.get(0);
        int length = header.getInt(1);
        if (number < 0
                || number >= SIGNALS.length
                || length < 0
                || length > (SIGNALS[number] == Signal.TIMING ? LONGEST_TIMING : LONGEST_BODY)) {
            throw garbled("its kind or length is impossible");
        }
        Signal signal = SIGNALS[number];
        if (signal == Signal.BEAT && length == 0) {
            return signal;
        }
        // Allocates as the bytes arrive, not for the length that the peer claims.
        byte[] body = in.readNBytes(length);
        if (body.length < length) {
            throw new EOFException();
        }
        if (signal == Signal.FAILED) {
            String text = new String(body, 0, Math.min(length, LONGEST_TEXT), StandardCharsets.UTF_8);
            throw new CommandFailure(peer + " failed: " + Output.printable(text));
        }
        if (inbox.size() >= MOST_WAITING) {
            throw garbled("it is out of turn");
        }
        inbox.add(Optional.of(new Message(signal, ByteBuffer.wrap(body))));
        return signal;
    }

    private void beat() {
        byte[] beat = frame(Signal.BEAT, new byte[0]);
        try {
            do {
                Thread.sleep(BEAT_MILLIS);
            } while (!closed && write(beat));
        } catch (InterruptedException e) {
            // Nobody interrupts this thread; if it ends, the peer times out.
        }
    }

    /** Tells the peer why this side gives up. */
    void report(Throwable failure) {
        write(frame(Signal.FAILED, CommandFailure.describe(failure).getBytes(StandardCharsets.UTF_8)));
    }

    /** Gives the peer a moment to read the last message, since a close with unread input resets the connection. */
    @Override
    public void close() {
        closed = true;
        try (socket) {
            socket.shutdownOutput();
            if (ended.await(BEAT_MILLIS, TimeUnit.MILLISECONDS)) {
                socket.setSoTimeout((int) BEAT_MILLIS);
                in.readNBytes(HEADER * MOST_WAITING);
            }
        } catch (IOException gone) {
            // There is nobody left to wait for.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

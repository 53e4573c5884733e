package io.verbs4j.cli.measure;

import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageOptions;
import io.verbs4j.message.MessageServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A ping-pong or a stream through a {@link MessageChannel}. An empty message ends a stream, and another answers it. */
final class MessageLoop implements LayerLoop {
    /** Shorter messages go from an array, and those of a stream share requests. The rest go from registered memory. */
    private static final int LEAST_REGISTERED = 16 << 10;

    private static final Duration FOREVER = Duration.ofDays(365);
    private static final int MESSAGES_PER_CLOCK_READ = 64;

    private final TestEnd end;
    private final ProtectionDomain domain;
    private final MessageOptions options;
    private final Duration timeout;
    private final @Nullable MessageServer server;
    private final Message message = new Message();
    private final byte[] array = new byte[LEAST_REGISTERED];
    private final RoundTrips roundTrips = new RoundTrips();
    private @Nullable MessageChannel channel;
    private @Nullable RegisteredBuffer buffer;
    private @Nullable Payload payload;

    /** Listens at a free port of an address, if there is one. */
    MessageLoop(TestEnd end, @Nullable InetAddress listenAt, Duration timeout) {
        this.end = end;
        this.timeout = timeout;
        domain = end.queuePairs().get(0).domain();
        options = MessageOptions.defaults()
                .withDomain(domain)
                .withMaxConnections(1)
                .withMaxMessage(Math.max(1, end.settings.largestSize()))
                .withSpin(end.settings.events() ? Duration.ZERO : Duration.ofMillis(10));
        try {
            server = listenAt == null ? null : MessageServer.bind(new InetSocketAddress(listenAt, 0), options);
        } catch (IOException e) {
            throw failure(e);
        }
        end.alarm.onRaised(this::cutOff);
    }

    /** Closing the domain takes the connection with it, which ends any wait. */
    private void cutOff() {
        var unused = domain.closeAsync();
    }

    @Override
    public @Nullable InetSocketAddress address() {
        return server == null ? null : server.localAddress();
    }

    @Override
    public void connect(@Nullable InetSocketAddress partner) {
        try {
            channel = partner != null
                    ? MessageChannel.connect(partner, options)
                    : Objects.requireNonNull(server).accept(timeout);
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private RuntimeException failure(IOException cause) {
        return end.alarm.raise(new CommandFailure(String.valueOf(cause.getMessage())));
    }

    @Override
    public void prepare(Round round) {
        roundTrips.reset();
        if (buffer == null) {
            buffer = end.buffer();
            payload = new Payload(buffer);
        }
    }

    @Override
    public Timing run(Round round) {
        MessageChannel peer = Objects.requireNonNull(channel);
        end.watchdog.setRunning(true);
        try {
            if (end.settings.traffic() == Traffic.PINGPONG) {
                return pingPong(peer, round);
            }
            return end.leads ? stream(peer, round) : drain(peer, round);
        } catch (IOException e) {
            throw failure(e);
        } finally {
            end.watchdog.setRunning(false);
        }
    }

    private Timing pingPong(MessageChannel peer, Round round) throws IOException {
        roundTrips.start();
        for (long turn = 0; turn < round.iterations(); turn++) {
            playTurn(peer, round, turn);
        }
        roundTrips.record();
        return roundTrips.timing();
    }

    /** Reads the clock while the message is under way. */
    private void playTurn(MessageChannel peer, Round round, long turn) throws IOException {
        if (!end.leads) {
            receive(peer, round, turn);
        }
        send(peer, round, turn);
        if (turn > 0) {
            roundTrips.record();
        }
        end.watchdog.advance(1);
        if (end.leads) {
            receive(peer, round, turn);
        }
    }

    private Timing stream(MessageChannel peer, Round round) throws IOException {
        long start = System.nanoTime();
        long deadline = start + round.duration().toNanos();
        long limit = round.isTimed() ? Long.MAX_VALUE : round.iterations();
        long sent = 0;
        while (sent < limit) {
            send(peer, round, sent++);
            end.watchdog.advance(1);
            if (round.isTimed() && sent % MESSAGES_PER_CLOCK_READ == 0 && System.nanoTime() - deadline >= 0) {
                break;
            }
        }
        peer.send(array, 0, 0);
        next(peer);
        return new Timing(sent, System.nanoTime() - start, null);
    }

    private Timing drain(MessageChannel peer, Round round) throws IOException {
        long start = System.nanoTime();
        long received = 0;
        for (next(peer); message.length() > 0; next(peer)) {
            verify(round, received++);
            end.watchdog.advance(1);
        }
        peer.send(array, 0, 0);
        return new Timing(received, System.nanoTime() - start, null);
    }

    private void send(MessageChannel peer, Round round, long number) throws IOException {
        RegisteredBuffer source = Objects.requireNonNull(buffer);
        int size = round.size();
        if (end.settings.verify()) {
            Objects.requireNonNull(payload).fill(0, size, Payload.key(round, end.leads, number));
            source.getBytes(0, array, 0, Math.min(size, array.length));
        }
        if (size >= LEAST_REGISTERED) {
            peer.send(source, 0, size);
        } else if (end.settings.traffic() == Traffic.PINGPONG) {
            peer.send(array, 0, size);
        } else {
            peer.enqueue(array, 0, size);
        }
    }

    private void receive(MessageChannel peer, Round round, long number) throws IOException {
        next(peer);
        verify(round, number);
    }

    private void next(MessageChannel peer) throws IOException {
        if (!peer.receive(message, FOREVER)) {
            throw new IOException("the peer closed its connection during the test");
        }
    }

    private void verify(Round round, long number) {
        if (end.settings.verify()) {
            Payload.checkLength(message.length(), round.size());
            message.getBytes(0, Objects.requireNonNull(buffer).view(0, round.size()));
            Objects.requireNonNull(payload).check(0, round.size(), Payload.key(round, !end.leads, number));
        }
    }

    /** Each message was checked as it came. */
    @Override
    public Compared check(Round round) {
        return Objects.requireNonNull(payload).takeCompared();
    }

    @Override
    public void close() {
        if (server != null) {
            server.close();
        }
        try {
            if (channel != null) {
                channel.close();
            }
        } catch (IOException e) {
            // Each round has confirmed its own messages.
        }
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Host;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.internal.base.Deadline;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One rank of a mesh. It joins rank 0, and is then client or server for one pair after another. Rank 0 has one too. */
public final class MeshMember {
    private static final long RETRY_MILLIS = 200;

    /** A launcher can take far longer to start rank 0 than a running peer may be silent. */
    private static final int TIMEOUTS_FOR_ROOT = 6;

    /** The two parts that a rank plays. Either may throw, which fails only that pair. */
    public interface Ends {
        /** Returns what this rank chooses for itself. */
        LocalOptions local();

        /** Runs the test as a client, and adds each row of JSON as it comes. */
        void lead(ControlAddress server, boolean warm, boolean sameHost, List<String> rows)
                throws IOException, InterruptedException;
    }

    record Join(MeshPlace place, String host) {
        Join {
            Objects.requireNonNull(place, "the rank is missing");
            Settings.within("the length of a host's name", host.length(), 0, 255);
        }
    }

    record Listening(int port) {
        Listening {
            Settings.within("a port", port, 1, 65535);
        }
    }

    /** Where the partner listens, whether both have already had a warm-up, and whether they share a host. */
    record Lead(InetSocketAddress server, boolean warm, boolean sameHost) {
        Lead {
            Objects.requireNonNull(server, "the address is missing");
        }
    }

    record Outcome(List<String> rows, @Nullable String failure) {
        Outcome {
            rows = List.copyOf(rows);
            Settings.within("the number of rows", rows.size(), 0, Settings.MAX_SIZES);
        }
    }

    private final ControlChannel channel;
    private final InetAddress ownAddress;
    private final Duration timeout;
    private final Ends ends;

    private MeshMember(ControlChannel channel, InetAddress ownAddress, Duration timeout, Ends ends) {
        this.channel = channel;
        this.ownAddress = ownAddress;
        this.timeout = timeout;
        this.ends = ends;
    }

    /** Takes part until rank 0 ends the mesh. */
    public static void run(MeshPlace place, ControlAddress root, Ends ends) throws IOException, InterruptedException {
        Socket socket = connect(root);
        try (ControlChannel channel = ControlChannel.open(socket, "rank 0", root.timeout(), new Alarm())) {
            channel.send(Signal.JOIN, new Join(place, Host.name()));
            new MeshMember(channel, socket.getLocalAddress(), root.timeout(), ends).obey();
            channel.send(Signal.FINISHED);
        }
    }

    private static Socket connect(ControlAddress root) throws IOException, InterruptedException {
        Duration patience = root.timeout().multipliedBy(TIMEOUTS_FOR_ROOT);
        for (long deadline = Deadline.after(patience); ; Thread.sleep(RETRY_MILLIS)) {
            try {
                return root.open(Observer.NONE);
            } catch (CommandFailure e) {
                if (e.getCause() instanceof UnknownHostException) {
                    throw e;
                }
                if (Deadline.nanosLeft(deadline) < 0) {
                    throw new CommandFailure(
                            "rank 0 did not listen at " + root.host() + ", port " + root.port() + ", within "
                                    + Seconds.format(patience) + "; --root must name its host",
                            e);
                }
            }
        }
    }

    private void obey() throws IOException, InterruptedException {
        Map<Signal, Function<byte[], Object>> requests = Map.of(
                Signal.FINISH, body -> Signal.FINISH,
                Signal.SERVE, body -> Signal.SERVE,
                Signal.LEAD, body -> Wire.decode(body, Lead.class));
        for (Object request = channel.take(requests); request != Signal.FINISH; request = channel.take(requests)) {
            channel.send(Signal.OUTCOME, request instanceof Lead lead ? lead(lead) : serve());
        }
    }

    private Outcome lead(Lead lead) throws InterruptedException {
        List<String> rows = new ArrayList<>();
        try {
            ends.lead(
                    new ControlAddress(lead.server.getAddress().getHostAddress(), null, lead.server.getPort(), timeout),
                    lead.warm,
                    lead.sameHost,
                    rows);
            return new Outcome(rows, null);
        } catch (IOException | RuntimeException e) {
            return new Outcome(rows, CommandFailure.describe(e));
        }
    }

    private Outcome serve() throws IOException, InterruptedException {
        try (ServerSocket server = new ServerSocket(0, 1, ownAddress)) {
            channel.send(Signal.LISTENING, new Listening(server.getLocalPort()));
            server.setSoTimeout((int) timeout.toMillis());
            try {
                LocalOptions local = ends.local();
                Agent.servePartner(server.accept(), local);
                return new Outcome(List.of(), null);
            } catch (SocketTimeoutException e) {
                return new Outcome(List.of(), "its partner did not connect");
            } catch (IOException | RuntimeException e) {
                return new Outcome(List.of(), CommandFailure.describe(e));
            }
        }
    }
}

package io.verbs4j.cli.run;

import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.internal.base.Deadline;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's direction of a mesh: it gathers the ranks, and has every pair of them run the test. Pairs run at once only on
 * different hosts, so that none is slowed by another's use of its cores or its link. A rank that is lost costs only its own
 * pairs.
 */
public final class MeshRoot implements AutoCloseable {
    private static final int TICK_MILLIS = 100;

    /** How many callers beside the ranks may be waiting to say who they are. */
    private static final int MOST_STRANGERS = 16;

    /** Hears how the mesh goes, on the thread that runs it. */
    public interface Listener {
        /** Takes one size of one pair, as its lower rank measured it. */
        void row(JsonObject row);

        /** Takes what went wrong with a rank or a pair. */
        void problem(String text);
    }

    private static final class Member {
        final int rank;
        final String host;
        final InetAddress address;
        final ControlChannel channel;
        boolean warm;
        boolean lost;

        Member(MeshMember.Join join, InetAddress address, ControlChannel channel) {
            rank = join.place().rank();
            host = Output.printable(join.host());
            this.address = address;
            this.channel = channel;
        }

        @Override
        public String toString() {
            return "rank " + rank + " on " + host;
        }
    }

    private record Caller(InetAddress address, ControlChannel channel) {}

    private record Pair(Member leader, Member follower) {}

    private final int ranks;
    private final Duration timeout;
    private final Listener listener;
    private final Map<Integer, Member> members = new TreeMap<>();

    public MeshRoot(int ranks, Duration timeout, Listener listener) {
        this.ranks = ranks;
        this.timeout = timeout;
        this.listener = listener;
    }

    /** Waits for the ranks, until all have come or no new one has for the timeout. A silent caller holds nobody up. */
    public void gather(ServerSocket server, Observer observer) throws IOException, InterruptedException {
        server.setSoTimeout(TICK_MILLIS);
        Deque<Caller> callers = new ArrayDeque<>();
        try {
            long deadline = Deadline.after(timeout);
            while (members.size() < ranks && Deadline.nanosLeft(deadline) > 0) {
                accept(server, callers);
                for (Caller caller : List.copyOf(callers)) {
                    if (caller.channel.hasNews() && callers.remove(caller) && admit(caller, observer)) {
                        deadline = Deadline.after(timeout);
                    }
                }
            }
        } finally {
            callers.forEach(caller -> caller.channel.close());
        }
        IntStream.range(0, ranks)
                .filter(rank -> !members.containsKey(rank))
                .forEach(rank -> listener.problem(
                        "rank " + rank + " never came, within " + Seconds.format(timeout) + " of the last that did"));
    }

    private void accept(ServerSocket server, Deque<Caller> callers) throws IOException {
        try {
            Socket socket = server.accept();
            callers.add(new Caller(socket.getInetAddress(), ControlChannel.open(socket, "it", timeout, new Alarm())));
        } catch (SocketTimeoutException tick) {
            return;
        }
        if (callers.size() > ranks + MOST_STRANGERS) {
            callers.remove().channel.close();
        }
    }

    /** Says whether the caller is a rank of this mesh. Any other is told why not. */
    private boolean admit(Caller caller, Observer observer) throws InterruptedException {
        ControlChannel channel = caller.channel;
        try {
            MeshMember.Join join = channel.takePromptly(Signal.JOIN, MeshMember.Join.class);
            MeshPlace place = join.place();
            if (place.ranks() != ranks || members.containsKey(place.rank())) {
                throw new CommandFailure("rank " + place.rank() + " of " + place.ranks()
                        + " belongs to another mesh; give each its own --port");
            }
            members.put(place.rank(), new Member(join, caller.address, channel));
            return true;
        } catch (CommandFailure e) {
            channel.report(e);
            channel.close();
            observer.notice("Mesh: turned a caller away: " + e.getMessage());
            return false;
        }
    }

    /** Measures every pair of the ranks that have come. */
    public void measure() throws InterruptedException {
        List<Pair> waiting = new ArrayList<>();
        for (Member leader : members.values()) {
            members.values().stream()
                    .filter(other -> other.rank > leader.rank)
                    .forEach(follower -> waiting.add(new Pair(leader, follower)));
        }
        while (!waiting.isEmpty()) {
            Set<String> busyHosts = new HashSet<>();
            Set<Pair> now = new LinkedHashSet<>();
            for (Pair pair : waiting) {
                if (!busyHosts.contains(pair.leader.host) && !busyHosts.contains(pair.follower.host)) {
                    Collections.addAll(busyHosts, pair.leader.host, pair.follower.host);
                    now.add(pair);
                }
            }
            List<Pair> started = new ArrayList<>();
            for (Pair pair : now) {
                if (start(pair)) {
                    started.add(pair);
                }
            }
            for (Pair pair : started) {
                finish(pair);
            }
            waiting.removeIf(pair -> now.contains(pair) || pair.leader.lost || pair.follower.lost);
        }
    }

    private boolean start(Pair pair) throws InterruptedException {
        pair.follower.channel.send(Signal.SERVE);
        MeshMember.Listening listening = take(pair.follower, Signal.LISTENING, MeshMember.Listening.class);
        if (listening != null) {
            InetSocketAddress server = new InetSocketAddress(pair.follower.address, listening.port());
            pair.leader.channel.send(
                    Signal.LEAD,
                    new MeshMember.Lead(
                            server,
                            pair.leader.warm && pair.follower.warm,
                            pair.leader.host.equals(pair.follower.host)));
        }
        return listening != null;
    }

    private void finish(Pair pair) throws InterruptedException {
        MeshMember.Outcome led = take(pair.leader, Signal.OUTCOME, MeshMember.Outcome.class);
        MeshMember.Outcome served = take(pair.follower, Signal.OUTCOME, MeshMember.Outcome.class);
        if (led == null) {
            return;
        }
        led.rows().forEach(text -> report(pair, text));
        if (led.failure() == null) {
            pair.leader.warm = true;
            pair.follower.warm = true;
        } else if (served != null) {
            listener.problem(Output.printable(pair.leader + " and " + pair.follower + " failed. Rank "
                    + pair.leader.rank + ": " + led.failure()
                    + (served.failure() == null ? "" : ". Rank " + pair.follower.rank + ": " + served.failure())));
        }
    }

    private void report(Pair pair, String text) {
        JsonObject measured;
        try {
            measured = Wire.decode(text.getBytes(StandardCharsets.UTF_8), JsonObject.class);
        } catch (IllegalArgumentException e) {
            measured = new JsonObject();
        }
        for (String field : List.of("bytes", "iterations", "mean_us", "p50_us", "p99_us", "max_us")) {
            if (!(measured.get(field) instanceof JsonPrimitive figure && figure.isNumber())) {
                listener.problem(pair.leader + " sent a row without " + field);
                return;
            }
        }
        measured.addProperty("rank", pair.leader.rank);
        measured.addProperty("peer_rank", pair.follower.rank);
        measured.addProperty("host", pair.leader.host);
        measured.addProperty("peer", pair.follower.host);
        listener.row(measured);
    }

    /** Returns a rank's answer, or null if the rank is lost. */
    private <T> @Nullable T take(Member member, Signal answer, Class<T> type) throws InterruptedException {
        try {
            return member.channel.take(answer, type);
        } catch (CommandFailure e) {
            member.lost = true;
            listener.problem(member + " was lost: " + e.getMessage());
            return null;
        }
    }

    @Override
    public void close() {
        members.values().forEach(member -> member.channel.send(Signal.FINISH));
        members.values().forEach(member -> member.channel.close());
    }
}

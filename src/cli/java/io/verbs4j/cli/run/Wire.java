package io.verbs4j.cli.run;

import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Timing;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.RemoteBuffer;
import java.net.InetSocketAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramIterationValue;

/**
 * The bodies of the messages, big-endian. Each decoder checks a count or a size before it allocates for it, and throws
 * {@link IllegalArgumentException} or {@link BufferUnderflowException}.
 */
final class Wire {
    private static final List<Traffic> TRAFFIC = List.of(Traffic.values());

    /** A test, and one rank's side in it. */
    record Role(Settings settings, boolean leads) {}

    private Wire() {}

    private static byte[] bytes(ByteBuffer out) {
        return Arrays.copyOf(out.array(), out.position());
    }

    private static int count(String what, int value, int most) {
        Settings.within(what, value, 0, most);
        return value;
    }

    private static byte[] take(ByteBuffer in, int length) {
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    private static boolean flag(ByteBuffer in) {
        return count("a flag", in.get(), 1) == 1;
    }

    static byte[] encode(Role role) {
        Settings settings = role.settings;
        ByteBuffer out = ByteBuffer.allocate(1024);
        out.putInt(TRAFFIC.indexOf(settings.traffic())).putInt(settings.sizes().size());
        settings.sizes().forEach(out::putInt);
        out.putLong(settings.iterations()).putLong(settings.duration().toMillis());
        out.putInt(settings.queuePairs()).putInt(settings.txDepth()).putInt(settings.rxDepth());
        out.putInt(settings.postList()).putInt(settings.moderation());
        out.putInt(settings.inline()).putInt(settings.mtu());
        List.of(settings.bidirectional(), settings.events(), settings.rdmaCm(), settings.verify(), role.leads)
                .forEach(flag -> out.put((byte) (flag ? 1 : 0)));
        return bytes(out);
    }

    static Role role(ByteBuffer in) {
        Traffic traffic = TRAFFIC.get(count("the kind of test", in.getInt(), TRAFFIC.size() - 1));
        List<Integer> sizes = Stream.generate(in::getInt)
                .limit(count("the number of sizes", in.getInt(), Settings.MAX_SIZES))
                .toList();
        Settings settings = new Settings(
                traffic,
                sizes,
                in.getLong(),
                Duration.ofMillis(in.getLong()),
                in.getInt(),
                in.getInt(),
                in.getInt(),
                in.getInt(),
                in.getInt(),
                in.getInt(),
                in.getInt(),
                flag(in),
                flag(in),
                flag(in),
                flag(in));
        return new Role(settings, flag(in));
    }

    static byte[] encode(ConnectInfo connectInfo) {
        ByteBuffer out = ByteBuffer.allocate(64
                + connectInfo.endpoints().size() * Endpoint.BYTES
                + connectInfo.targets().size() * RemoteBuffer.BYTES);
        out.putInt(connectInfo.endpoints().size());
        connectInfo.endpoints().forEach(endpoint -> out.put(endpoint.toBytes()));
        out.putInt(connectInfo.targets().size());
        connectInfo.targets().forEach(target -> out.put(target.toBytes()));
        out.put((byte) (connectInfo.listener().isPresent() ? 1 : 0));
        connectInfo
                .listener()
                .ifPresent(at -> out.put(Gid.of(at.getAddress()).toBytes()).putChar((char) at.getPort()));
        return bytes(out);
    }

    static ConnectInfo connectInfo(ByteBuffer in) {
        List<Endpoint> endpoints = Stream.generate(() -> Endpoint.fromBytes(take(in, Endpoint.BYTES)))
                .limit(count("the number of endpoints", in.getInt(), Settings.MAX_QUEUE_PAIRS))
                .toList();
        List<RemoteBuffer> targets = Stream.generate(() -> RemoteBuffer.fromBytes(take(in, RemoteBuffer.BYTES)))
                .limit(count("the number of buffers", in.getInt(), Settings.MAX_QUEUE_PAIRS))
                .toList();
        Optional<InetSocketAddress> listener = flag(in)
                ? Optional.of(new InetSocketAddress(Gid.of(take(in, 16)).toInetAddress(), in.getChar()))
                : Optional.empty();
        return new ConnectInfo(endpoints, targets, listener);
    }

    static byte[] encode(Round round) {
        return bytes(ByteBuffer.allocate(32)
                .putInt(round.size())
                .putLong(round.iterations())
                .putLong(round.duration().toMillis())
                .putLong(round.seed()));
    }

    static Round round(ByteBuffer in, Settings settings) {
        Round round = new Round(in.getInt(), in.getLong(), Duration.ofMillis(in.getLong()), in.getLong());
        Settings.within("a round's iterations", round.iterations(), 1, Settings.MAX_ITERATIONS);
        Duration longest = settings.duration().isZero() ? Duration.ZERO : Settings.MAX_DURATION;
        Settings.within("a round's milliseconds", round.duration().toMillis(), 0, longest.toMillis());
        if (!settings.sizes().contains(round.size())) {
            throw new IllegalArgumentException("the test has no size " + round.size());
        }
        return round;
    }

    /** A histogram travels as pairs of a value and its count. It has few enough buckets to fit a message. */
    static byte[] encode(Timing timing, boolean withRoundTrips) {
        Histogram roundTrips = withRoundTrips ? timing.roundTrips() : null;
        ByteBuffer out = ByteBuffer.allocate(roundTrips == null ? 2 * Long.BYTES : ControlChannel.LONGEST_BODY);
        out.putLong(timing.messages()).putLong(timing.nanos());
        if (roundTrips != null) {
            for (HistogramIterationValue bucket : roundTrips.recordedValues()) {
                out.putLong(bucket.getValueIteratedTo()).putLong(bucket.getCountAtValueIteratedTo());
            }
        }
        return bytes(out);
    }

    static Timing timing(ByteBuffer in) {
        long messages = in.getLong();
        long nanos = in.getLong();
        Settings.within("a count of messages", messages, 0, Long.MAX_VALUE / 2);
        Settings.within("a time", nanos, 0, Long.MAX_VALUE / 2);
        Histogram roundTrips = in.hasRemaining() ? Timing.newHistogram() : null;
        while (roundTrips != null && in.hasRemaining()) {
            long value = in.getLong();
            long count = in.getLong();
            Settings.within("a round trip", value, 0, Long.MAX_VALUE);
            Settings.within("a count of round trips", count, 1, Settings.MAX_ITERATIONS);
            roundTrips.recordValueWithCount(Math.min(value, roundTrips.getHighestTrackableValue()), count);
        }
        return new Timing(messages, nanos, roundTrips);
    }
}

package io.verbs4j.cli.run;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import com.google.gson.TypeAdapter;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.JsonWriter;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Timing;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.RemoteBuffer;
import java.io.IOException;
import java.io.StringReader;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramIterationValue;
import org.jspecify.annotations.Nullable;

/**
 * The bodies of the messages: records as JSON. Their constructors check the values, so a new option is only a new component
 * of {@link Settings}.
 */
final class Wire {
    private static final int DEEPEST_NESTING = 4;
    private static final int LONGEST_REASON = 200;
    private static final HexFormat HEX = HexFormat.of();

    private static final Gson GSON = new GsonBuilder()
            .setStrictness(Strictness.STRICT)
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .registerTypeAdapter(Duration.class, asText(Duration::toString, Duration::parse))
            .registerTypeAdapter(
                    Endpoint.class,
                    asText(value -> HEX.formatHex(value.toBytes()), text -> Endpoint.fromBytes(HEX.parseHex(text))))
            .registerTypeAdapter(
                    RemoteBuffer.class,
                    asText(value -> HEX.formatHex(value.toBytes()), text -> RemoteBuffer.fromBytes(HEX.parseHex(text))))
            .registerTypeAdapter(InetSocketAddress.class, asText(Wire::addressText, Wire::address))
            .create();

    /**
     * A test, and one rank's part in it. An even rank leads.
     *
     * @param spreadRanks how many ranks divide this host's cores among them, or 0 to leave that to the scheduler
     * @param layer what carries the traffic
     */
    record Role(Settings settings, int rank, int spreadRanks, Layer layer) {
        Role {
            Objects.requireNonNull(settings, "the settings are missing");
            Settings.within("the rank", rank, 0, Plan.MAX_RANKS - 1);
            Settings.within("the number of ranks", spreadRanks, 0, Plan.MAX_RANKS);
            Objects.requireNonNull(layer, "the layer is unknown").check(settings);
        }

        boolean leads() {
            return rank % 2 == 0;
        }
    }

    /** The memory that a rank's partner writes or reads: one buffer for each queue pair, or none. */
    record Targets(List<RemoteBuffer> buffers) {
        Targets {
            buffers = List.copyOf(buffers);
        }
    }

    /** A {@link Timing}, with its histogram as pairs of a value and its count. All its buckets fit one message. */
    record Measured(long messages, long nanos, List<Long> roundTrips) {
        Measured {
            Settings.within("a count of messages", messages, 0, Long.MAX_VALUE / 2);
            Settings.within("a time", nanos, 0, Long.MAX_VALUE / 2);
            Settings.within("the numbers left over in a histogram", roundTrips.size() % 2, 0, 0);
            roundTrips.forEach(number -> Settings.within("a number in a histogram", number, 0, Long.MAX_VALUE >> 16));
        }

        static Measured of(Timing timing, boolean withRoundTrips) {
            List<Long> pairs = new ArrayList<>();
            Histogram histogram = timing.roundTrips();
            if (withRoundTrips && histogram != null) {
                for (HistogramIterationValue bucket : histogram.recordedValues()) {
                    pairs.add(bucket.getValueIteratedTo());
                    pairs.add(bucket.getCountAtValueIteratedTo());
                }
            }
            return new Measured(timing.messages(), timing.nanos(), pairs);
        }

        Timing toTiming() {
            Histogram histogram = roundTrips.isEmpty() ? null : Timing.newHistogram();
            for (int at = 0; histogram != null && at < roundTrips.size(); at += 2) {
                histogram.recordValueWithCount(
                        Math.min(roundTrips.get(at), histogram.getHighestTrackableValue()), roundTrips.get(at + 1));
            }
            return new Timing(messages, nanos, histogram);
        }
    }

    private Wire() {}

    static byte[] encode(Object value) {
        return GSON.toJson(value).getBytes(StandardCharsets.UTF_8);
    }

    /**
     * Reads a value that must encode to the same JSON again. So a field that is unknown, missing or of the wrong type is
     * refused, where Gson alone would drop it, make it 0 or convert it.
     *
     * @throws IllegalArgumentException with the reason, as one line of printable text
     */
    static <T> T decode(byte[] body, Class<T> type) {
        try (JsonReader reader = GSON.newJsonReader(new StringReader(new String(body, StandardCharsets.UTF_8)))) {
            reader.setNestingLimit(DEEPEST_NESTING);
            JsonElement sent = GSON.getAdapter(JsonElement.class).read(reader);
            if (reader.peek() != JsonToken.END_DOCUMENT) {
                throw new IOException("more follows the value");
            }
            T value = Objects.requireNonNull(GSON.fromJson(sent, type), "it is null");
            requireSame("body", sent, GSON.toJsonTree(value));
            return value;
        } catch (IOException | RuntimeException e) {
            Throwable cause = e;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            String reason = Objects.requireNonNullElse(cause.getMessage(), "a value is missing")
                    .replaceFirst("(?s)\n.*", "")
                    .replaceFirst("^Use JsonReader.* to accept ", "");
            throw new IllegalArgumentException(
                    Output.printable(reason.substring(0, Math.min(reason.length(), LONGEST_REASON))), e);
        }
    }

    private static void requireSame(String name, @Nullable JsonElement sent, @Nullable JsonElement understood) {
        if (sent instanceof JsonObject theirs && understood instanceof JsonObject ours) {
            Stream.concat(theirs.keySet().stream(), ours.keySet().stream())
                    .forEach(field -> requireSame(field, theirs.get(field), ours.get(field)));
        } else if (!Objects.equals(sent, understood)) {
            String fault =
                    sent == null ? "is missing" : understood == null ? "is unknown to this release" : "has a bad value";
            throw new IllegalArgumentException("\"" + name + "\" " + fault);
        }
    }

    /** An address travels as 32 hexadecimal digits and a port, so that reading it never asks the name service. */
    private static String addressText(InetSocketAddress address) {
        return HEX.formatHex(Gid.of(address.getAddress()).toBytes()) + ":" + address.getPort();
    }

    private static InetSocketAddress address(String text) {
        int colon = text.indexOf(':');
        return new InetSocketAddress(
                Gid.of(HEX.parseHex(text, 0, colon)).toInetAddress(), Integer.parseInt(text.substring(colon + 1)));
    }

    private static <T> TypeAdapter<T> asText(Function<T, String> format, Function<String, T> parse) {
        return new TypeAdapter<T>() {
            @Override
            public void write(JsonWriter out, T value) throws IOException {
                out.value(format.apply(value));
            }

            @Override
            public T read(JsonReader in) throws IOException {
                return parse.apply(in.nextString());
            }
        }.nullSafe();
    }
}

package io.verbs4j.cli.measure;

import com.google.gson.JsonObject;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Objects;
import org.HdrHistogram.Histogram;

/**
 * Latencies in microseconds. As in perftest, that of a send or a write is half a round trip, and that of a read or an
 * atomic a whole one.
 *
 * @param fastestPair the lowest mean of a pair of ranks
 * @param slowestPair the highest
 * @param roundTrips whole round trips of all pairs, in nanoseconds
 */
public record LatencyResult(
        ChosenPort chosenPort,
        Traffic traffic,
        int bytes,
        long iterations,
        int ranks,
        double mean,
        double fastestPair,
        double slowestPair,
        Histogram roundTrips,
        Compared compared)
        implements Result {
    /** Returns the nanoseconds of a round trip for each microsecond of latency. */
    private static double scale(Traffic traffic) {
        return traffic.isAnswered() ? 2000 : 1000;
    }

    /** Sums up one timing for each pair. */
    public static LatencyResult of(
            ChosenPort chosenPort, Traffic traffic, int bytes, List<Timing> pairs, Compared compared) {
        Histogram all = Timing.newHistogram();
        DoubleSummaryStatistics means = new DoubleSummaryStatistics();
        for (Timing pair : pairs) {
            all.add(Objects.requireNonNull(pair.roundTrips()));
            means.accept(pair.nanos() / scale(traffic) / pair.messages());
        }
        return new LatencyResult(
                chosenPort,
                traffic,
                bytes,
                pairs.get(0).messages(),
                2 * pairs.size(),
                means.getAverage(),
                means.getMin(),
                means.getMax(),
                all,
                compared);
    }

    @Override
    public int moderation() {
        return 1;
    }

    @Override
    public boolean verified() {
        return compared.covers(iterations * (traffic.isAnswered() ? ranks : ranks / 2), bytes);
    }

    /** Returns the latency at a percentile from 0 to 100. */
    public double percentile(double percentile) {
        return roundTrips.getValueAtPercentile(percentile) / scale(traffic);
    }

    /** Returns IMB's throughput: of the slowest pair, in 10^6 bytes a second. */
    public double megabytesPerSecond() {
        return bytes / slowestPair;
    }

    @Override
    public JsonObject toJson() {
        JsonObject json = chosenPort.toJson();
        json.addProperty("bytes", bytes);
        json.addProperty("iterations", iterations);
        json.addProperty("ranks", ranks);
        json.addProperty("mean_us", Figures.round(mean));
        json.addProperty("min_us", Figures.round(percentile(0)));
        json.addProperty("p50_us", Figures.round(percentile(50)));
        json.addProperty("p99_us", Figures.round(percentile(99)));
        json.addProperty("p999_us", Figures.round(percentile(99.9)));
        json.addProperty("max_us", Figures.round(percentile(100)));
        json.addProperty("fastest_pair_us", Figures.round(fastestPair));
        json.addProperty("slowest_pair_us", Figures.round(slowestPair));
        json.addProperty("mb_per_s", Figures.round(megabytesPerSecond()));
        json.addProperty("verified", verified());
        json.addProperty("op", traffic.operation().toString());
        return json;
    }
}

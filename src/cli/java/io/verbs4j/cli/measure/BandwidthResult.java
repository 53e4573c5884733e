package io.verbs4j.cli.measure;

import com.google.gson.JsonObject;

/**
 * A stream's rate, in perftest's units.
 *
 * @param iterations for each queue pair and direction
 * @param messagesPerSecond of all queue pairs and both directions
 */
public record BandwidthResult(
        ChosenPort chosenPort,
        Settings settings,
        int bytes,
        long iterations,
        double seconds,
        double messagesPerSecond,
        Compared compared)
        implements Result {

    /** Sums up this end's timing and, for traffic both ways, the peer's messages a second. */
    public static BandwidthResult of(
            ChosenPort chosenPort, Settings settings, int bytes, Timing own, double peerPerSecond, Compared compared) {
        return new BandwidthResult(
                chosenPort,
                settings,
                bytes,
                own.messages() / settings.queuePairs(),
                own.nanos() / 1e9,
                own.perSecond() + peerPerSecond,
                compared);
    }

    @Override
    public boolean verified() {
        return compared.covers(iterations * settings.queuePairs() * (settings.bidirectional() ? 2 : 1), bytes);
    }

    @Override
    public int moderation() {
        return settings.moderation(bytes);
    }

    public double mebibytesPerSecond() {
        return messagesPerSecond * bytes / (1 << 20);
    }

    public double gigabitsPerSecond() {
        return messagesPerSecond * bytes * 8 / 1e9;
    }

    public double millionsPerSecond() {
        return messagesPerSecond / 1e6;
    }

    @Override
    public JsonObject toJson() {
        JsonObject json = chosenPort.toJson();
        json.addProperty("op", settings.traffic().toString());
        json.addProperty("bytes", bytes);
        json.addProperty("iterations", iterations);
        json.addProperty("queue_pairs", settings.queuePairs());
        json.addProperty("bidirectional", settings.bidirectional());
        json.addProperty("seconds", Figures.round(seconds));
        json.addProperty("mib_per_s", Figures.round(mebibytesPerSecond()));
        json.addProperty("gbit_per_s", Figures.round(gigabitsPerSecond()));
        json.addProperty("mpps", Figures.round(millionsPerSecond()));
        json.addProperty("verified", verified());
        return json;
    }
}

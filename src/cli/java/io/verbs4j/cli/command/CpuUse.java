package io.verbs4j.cli.command;

import io.verbs4j.cli.common.CommandFailure;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** How busy all of this host's cores were between two moments, which is what perftest's {@code --cpu_util} gives. */
record CpuUse(long busy, long all) {
    /** The columns of /proc/stat that add up to all time. The later ones repeat a part of it. */
    private static final int COLUMNS = 8;

    private static final int IDLE = 3;
    private static final int IO_WAIT = 4;

    static CpuUse now() {
        try (BufferedReader stat = Files.newBufferedReader(Path.of("/proc/stat"))) {
            long[] ticks = Stream.of(stat.readLine().split(" +", -1))
                    .skip(1)
                    .limit(COLUMNS)
                    .mapToLong(Long::parseLong)
                    .toArray();
            long all = LongStream.of(ticks).sum();
            return new CpuUse(all - ticks[IDLE] - ticks[IO_WAIT], all);
        } catch (IOException e) {
            throw new CommandFailure("--cpu_util needs Linux's /proc/stat", e);
        }
    }

    double percentSince(CpuUse earlier) {
        return Math.round(1000.0 * (busy - earlier.busy) / Math.max(1, all - earlier.all)) / 10.0;
    }
}

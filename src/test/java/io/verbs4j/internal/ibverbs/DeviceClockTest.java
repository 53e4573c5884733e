package io.verbs4j.internal.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.util.Random;
import org.junit.jupiter.api.Test;

final class DeviceClockTest {
    /** Counters of 41 to 64 bits, read up to 36 days apart, a little late, by a host whose clock drifts. */
    @Test
    void nanosecondsAreExactAndKeepRisingAcrossWraps() {
        Random random = new Random(20);
        for (int round = 0; round < 2000; round++) {
            long kilohertz = 50_000L + random.nextInt(1_000_000);
            long mask = -1L >>> random.nextInt(24);
            DeviceClock clock = new DeviceClock(kilohertz, mask);
            long ticks = random.nextLong(1L << 41);
            long hostStart = random.nextLong();
            for (int reading = 0; reading < 10; reading++) {
                long exact = BigInteger.valueOf(ticks)
                        .multiply(BigInteger.valueOf(1_000_000))
                        .divide(BigInteger.valueOf(kilohertz))
                        .longValueExact();
                long now = hostStart + exact + exact / 100_000 + random.nextLong(5_000_000_000L);
                assertThat(clock.nanos(ticks & mask, now)).as("round %d", round).isEqualTo(exact);
                ticks += random.nextLong(kilohertz * 1000 * 86_400 * 36);
            }
        }
    }

    @Test
    void aReadingFromJustBeforeAWrapStaysBeforeOneFromJustAfterIt() {
        DeviceClock clock = new DeviceClock(1_000_000, (1L << 48) - 1);
        assertThat(clock.nanos(5, 1000) - clock.nanos((1L << 48) - 5, 2000)).isEqualTo(10);
    }
}

package io.verbs4j.cli.stock;

import io.verbs4j.Device;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.measure.BandwidthResult;
import io.verbs4j.cli.measure.Compared;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.ForeignPeer;
import io.verbs4j.cli.measure.LatencyResult;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.cli.measure.Round;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.TestEnd;
import io.verbs4j.cli.measure.Timing;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.measure.Watchdog;
import io.verbs4j.model.PortInfo;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Either end of one of perftest's tools, from {@code ib_write_bw} to {@code ib_atomic_lat}. Both need the same options. */
public final class Perftest implements ForeignPeer {
    /** {@code ib_write_lat} has no closing exchange, so stay connected long enough to acknowledge its last write. */
    private static final long LINGER_MILLIS = 100;

    @Override
    public void run(Settings settings, DeviceChoice choice, ControlAddress control, Observer observer)
            throws IOException, InterruptedException {
        try (Watchdog watchdog = new Watchdog(control.timeout(), observer);
                Device device = choice.open()) {
            TestEnd end = new TestEnd(device, choice, settings, !control.isServer(), true, watchdog);
            boolean withGid = choice.gidIndex() != null
                    || device.port(end.chosenPort().port()).linkLayer() == PortInfo.LinkLayer.ETHERNET;
            String tool =
                    "ib_" + settings.traffic().operation() + (settings.traffic().isLatency() ? "_lat" : "_bw");
            try (Exchange exchange = settings.rdmaCm()
                    ? new RdmaExchange(device, control, tool, observer, watchdog.alarm)
                    : new SocketExchange(control, tool, observer, watchdog.alarm)) {
                observer.measuring();
                new Test(settings, end, new PerftestHandshake(exchange, end, withGid), watchdog, observer)
                        .run(exchange.isServer);
                if (exchange instanceof RdmaExchange overRdma) {
                    overRdma.finish();
                } else if (settings.traffic() != Traffic.WRITE_LATENCY) {
                    exchange.writeDone();
                }
            } catch (RuntimeException e) {
                throw watchdog.alarm.raise(e);
            }
        }
    }

    private record Test(
            Settings settings, TestEnd end, PerftestHandshake handshake, Watchdog watchdog, Observer observer) {
        void run(boolean isServer) throws InterruptedException {
            Loop loop = Loop.of(end, handshake.connect());
            if (settings.traffic().isLatency()) {
                measureLatency(loop, isServer);
                return;
            }
            if (settings.traffic() == Traffic.SEND) {
                for (int size : settings.sizes()) {
                    measure(loop, size, handshake::meet);
                }
                return;
            }
            PerftestHandshake.Report own = new PerftestHandshake.Report(0, 0, 0, 0);
            for (int size : isServer ? List.<Integer>of() : settings.sizes()) {
                BandwidthResult result = measure(loop, size, () -> {});
                own = new PerftestHandshake.Report(
                        size, result.iterations(), result.mebibytesPerSecond(), result.millionsPerSecond());
            }
            handshake.meet();
            PerftestHandshake.Report theirs = handshake.trade(own);
            handshake.meet();
            if (isServer) {
                // perftest counts the iterations of all queue pairs together.
                double rate = theirs.millionsPerSecond() * 1e6;
                observer.result(new BandwidthResult(
                        end.chosenPort(),
                        settings,
                        (int) theirs.size(),
                        theirs.iterations() / settings.queuePairs(),
                        theirs.iterations() / rate,
                        rate,
                        Compared.NOTHING));
            }
        }

        /** The tools differ in where they meet. Only the client of a read or an atomic has figures. */
        private void measureLatency(Loop loop, boolean isServer) throws InterruptedException {
            Traffic traffic = settings.traffic();
            if (traffic != Traffic.PINGPONG) {
                handshake.meet();
            }
            for (int size : isServer && traffic.fetches() ? List.<Integer>of() : settings.sizes()) {
                Round round = Round.counted(size, settings.iterations());
                watchdog.announce(Sizes.format(size), round.iterations(), Duration.ZERO);
                loop.prepare(round);
                if (traffic == Traffic.PINGPONG) {
                    handshake.meet();
                }
                observer.measuring();
                Timing timing = loop.run(round).scaledTo(round.iterations());
                observer.result(LatencyResult.of(end.chosenPort(), traffic, size, List.of(timing), Compared.NOTHING));
            }
            if (traffic == Traffic.WRITE_LATENCY) {
                Thread.sleep(LINGER_MILLIS);
            } else {
                handshake.meet();
            }
            if (isServer && traffic.fetches()) {
                observer.notice(settings.servedNotice());
            }
        }

        private BandwidthResult measure(Loop loop, int size, Runnable barrier) throws InterruptedException {
            Round round = Round.counted(size, settings.iterations());
            watchdog.announce(Sizes.format(size), round.iterations() * settings.queuePairs(), Duration.ZERO);
            loop.prepare(round);
            barrier.run();
            observer.measuring();
            BandwidthResult result =
                    BandwidthResult.of(end.chosenPort(), settings, size, loop.run(round), 0, Compared.NOTHING);
            barrier.run();
            observer.result(result);
            return result;
        }
    }
}

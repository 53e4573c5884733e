package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.PingPong;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Station;
import io.verbs4j.cli.measure.Streaming;
import io.verbs4j.cli.measure.Traffic;
import io.verbs4j.cli.measure.Watchdog;
import io.verbs4j.model.ConnectOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One end of a pair, from its set-up to its loop. Everything that it makes belongs to the device. */
final class Rank {
    final Station station;

    private final Settings settings;
    private final Duration timeout;
    private final @Nullable Listener listener;

    /** Sets the rank up. With the connection manager, one that follows listens on {@code bind} or its own address. */
    Rank(Device device, Place place, Wire.Role role, Watchdog watchdog) {
        settings = role.settings();
        timeout = place.timeout();
        station = new Station(device, place.device(), settings, role.leads(), watchdog);
        listener = settings.rdmaCm() && !role.leads()
                ? device.listen(new InetSocketAddress(place.listeningAddress(device), 0))
                : null;
        if (listener != null) {
            watchdog.alarm.onRaised(listener::close);
        }
    }

    Card card() {
        List<QueuePair> queuePairs = station.queuePairs();
        return new Card(
                settings.rdmaCm()
                        ? List.of()
                        : queuePairs.stream().map(QueuePair::endpoint).toList(),
                IntStream.range(0, station.isTarget() ? queuePairs.size() : 0)
                        .mapToObj(station::exposed)
                        .toList(),
                Optional.ofNullable(listener).map(Listener::localAddress));
    }

    /** Connects every queue pair, and returns the loop. */
    Loop connect(Card partner) throws InterruptedException {
        check(partner);
        List<QueuePair> queuePairs = station.queuePairs();
        for (int index = 0; index < queuePairs.size(); index++) {
            QueuePair queuePair = queuePairs.get(index);
            if (listener != null) {
                listener.accept(queuePair, timeout);
            } else if (settings.rdmaCm()) {
                queuePair.connect(
                        partner.listener().orElseThrow(),
                        ConnectOptions.defaults().withTimeout(timeout));
            } else {
                queuePair.connect(partner.endpoints().get(index));
            }
        }
        return settings.traffic() == Traffic.PINGPONG
                ? new PingPong(station)
                : new Streaming(station, partner.targets());
    }

    private void check(Card partner) {
        int count = settings.queuePairs();
        if (partner.endpoints().size() != (settings.rdmaCm() ? 0 : count)
                || partner.targets().size() != (station.needsTargets() ? count : 0)
                || partner.listener().isPresent() != (settings.rdmaCm() && listener == null)
                || partner.targets().stream().anyMatch(target -> target.length() != station.span())) {
            throw new CommandFailure("the peer's addresses do not fit this test");
        }
    }
}

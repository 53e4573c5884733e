package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.PingPong;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Streaming;
import io.verbs4j.cli.measure.TestEnd;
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
    final TestEnd end;

    private final Settings settings;
    private final Duration timeout;
    private final @Nullable Listener listener;

    /** Sets the rank up. With the connection manager, one that follows listens on {@code bind} or its own address. */
    Rank(Device device, LocalOptions local, Wire.Role role, Watchdog watchdog) {
        settings = role.settings();
        timeout = local.timeout();
        end = new TestEnd(device, local.device(), settings, role.leads(), watchdog);
        listener = settings.rdmaCm() && !role.leads()
                ? device.listen(new InetSocketAddress(local.listeningAddress(device), 0))
                : null;
        if (listener != null) {
            watchdog.alarm.onRaised(listener::close);
        }
    }

    ConnectInfo connectInfo() {
        List<QueuePair> queuePairs = end.queuePairs();
        return new ConnectInfo(
                settings.rdmaCm()
                        ? List.of()
                        : queuePairs.stream().map(QueuePair::endpoint).toList(),
                IntStream.range(0, end.isTarget() ? queuePairs.size() : 0)
                        .mapToObj(end::exposed)
                        .toList(),
                Optional.ofNullable(listener).map(Listener::localAddress));
    }

    /** Connects every queue pair, and returns the loop. */
    Loop connect(ConnectInfo partner) throws InterruptedException {
        check(partner);
        List<QueuePair> queuePairs = end.queuePairs();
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
        return settings.traffic() == Traffic.PINGPONG ? new PingPong(end) : new Streaming(end, partner.targets());
    }

    private void check(ConnectInfo partner) {
        int count = settings.queuePairs();
        if (partner.endpoints().size() != (settings.rdmaCm() ? 0 : count)
                || partner.targets().size() != (end.needsTargets() ? count : 0)
                || partner.listener().isPresent() != (settings.rdmaCm() && listener == null)
                || partner.targets().stream().anyMatch(target -> target.length() != end.span())) {
            throw new CommandFailure("the peer's addresses do not fit this test");
        }
    }
}

package io.verbs4j.cli.run;

import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.measure.Layer;
import io.verbs4j.cli.measure.LayerLoop;
import io.verbs4j.cli.measure.Loop;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.TestEnd;
import io.verbs4j.cli.measure.Watchdog;
import io.verbs4j.model.ConnectOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One end of a pair, from its set-up to its loop. What it makes belongs to the device; a close restores the thread's cores. */
final class Rank implements AutoCloseable {
    final TestEnd end;

    private final Wire.Role role;
    private final LocalOptions local;
    private final Settings settings;
    private final Duration timeout;
    private final @Nullable Listener listener;
    private final @Nullable LayerLoop layerLoop;
    private @Nullable BitSet formerCores;

    /** Sets the rank up. With the connection manager, one that follows listens on {@code bind} or its own address. */
    Rank(Device device, LocalOptions local, Wire.Role role, Watchdog watchdog) {
        this.role = role;
        this.local = local;
        settings = role.settings();
        timeout = local.timeout();
        end = new TestEnd(device, local.device(), settings, role.leads(), false, watchdog);
        if (!role.leads()) {
            end.markers().expect();
        }
        listener = settings.rdmaCm() && !role.leads()
                ? device.listen(new InetSocketAddress(local.listeningAddress(device), 0))
                : null;
        if (listener != null) {
            watchdog.alarm.onRaised(listener::close);
        }
        layerLoop = role.layer() == Layer.VERBS
                ? null
                : LayerLoop.of(role.layer(), end, role.leads() ? null : local.listeningAddress(device), timeout);
    }

    ConnectInfo connectInfo() {
        return new ConnectInfo(
                settings.rdmaCm()
                        ? List.of()
                        : end.allQueuePairs().stream().map(QueuePair::endpoint).toList(),
                listener == null ? null : listener.localAddress(),
                layerLoop == null ? null : layerLoop.address());
    }

    /** Connects every queue pair. Only a leader ever connects to an address, and nothing is sent yet. */
    void connect(ConnectInfo partner) throws InterruptedException {
        List<QueuePair> queuePairs = end.allQueuePairs();
        InetSocketAddress address = partner.listener();
        requireFit(partner.endpoints().size() == (settings.rdmaCm() ? 0 : queuePairs.size())
                && (address != null) == (settings.rdmaCm() && role.leads())
                && (partner.service() != null) == (layerLoop != null && role.leads()));
        for (int index = 0; index < queuePairs.size(); index++) {
            QueuePair queuePair = queuePairs.get(index);
            if (listener != null) {
                listener.accept(queuePair, timeout);
            } else if (address != null) {
                queuePair.connect(address, ConnectOptions.defaults().withTimeout(timeout));
            } else {
                end.connect(queuePair, partner.endpoints().get(index));
            }
        }
        if (layerLoop != null) {
            layerLoop.connect(partner.service());
        }
    }

    /**
     * Has the leader prove that it is at the other end of each queue pair, and returns the memory that the partner may reach.
     * Until then a follower sends nothing and has no buffer, so a client cannot aim a server at somebody else. It also lets
     * the connecting side send first, as iWARP demands.
     */
    Wire.Targets greet() throws InterruptedException {
        if (role.leads()) {
            end.markers().send();
        }
        end.markers().await();
        return new Wire.Targets(IntStream.range(0, end.isTarget() ? settings.queuePairs() : 0)
                .mapToObj(end::exposed)
                .toList());
    }

    /** Returns the loop. This thread runs it, and moves to the rank's cores now, after it has started every other thread. */
    Loop start(Wire.Targets partner) {
        requireFit(partner.buffers().size() == (end.needsTargets() ? settings.queuePairs() : 0)
                && partner.buffers().stream().allMatch(target -> target.length() == end.span()));
        Loop loop = layerLoop != null ? layerLoop : Loop.of(end, partner.buffers());
        moveToCores();
        return loop;
    }

    private void moveToCores() {
        Integer named = local.cpu();
        if (named != null && !local.besideCpu()) {
            formerCores = Cores.confineTo(named);
        } else if (role.spreadRanks() > 0) {
            BitSet allowed = Cores.allowed();
            BitSet free = (BitSet) allowed.clone();
            int placed = 0;
            if (named != null) {
                free.clear(named);
                placed = 1;
            }
            if (Cores.confine(Cores.share(free, role.rank() - placed, role.spreadRanks() - placed))) {
                formerCores = allowed;
            }
        }
        if (role.spreadRanks() > 0 && formerCores != null) {
            end.hasOwnCore();
        }
    }

    /** Says whether the system refused to keep this rank to cores of its own. */
    boolean mayShareCore() {
        return role.spreadRanks() > 0 && formerCores == null;
    }

    private static void requireFit(boolean fits) {
        if (!fits) {
            throw new CommandFailure("the peer's addresses do not fit this test");
        }
    }

    @Override
    public void close() {
        if (layerLoop != null) {
            layerLoop.close();
        }
        if (formerCores != null) {
            Cores.confine(formerCores);
        }
    }
}

package io.verbs4j.cli.measure;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.DeviceEvent;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.model.Access;
import io.verbs4j.model.EventType;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.Limit;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * One end of a test: its queue pairs, not yet connected, their completion queue and their buffer. All of it belongs to
 * the device, and goes when that is closed. A port that goes down and a device that is removed raise the alarm, and the
 * alarm ends any wait for completions.
 */
public final class TestEnd {
    /** Devices state no inline limit, but refuse too much. The first is what perftest gives most of them. */
    private static final List<Integer> INLINE_GUESSES = List.of(236, 64, 0);

    private static final int CALLBACKS_PER_POLL = 1024;
    private static final int SPINS_BEFORE_YIELD = 2048;
    private static final Duration SLEEP = Duration.ofMinutes(1);

    final Settings settings;
    final Layout layout;
    final RegisteredBuffer buffer;
    final Alarm alarm;
    final Watchdog watchdog;

    /** True at the client's end, or at the lower rank of a pair. */
    final boolean leads;

    private final CompletionQueue completions;
    private final boolean events;
    private final List<QueuePair> queuePairs = new ArrayList<>();
    private final ChosenPort chosenPort;

    /**
     * Sets up one end.
     *
     * @param leads true at the client, which starts a ping-pong and posts a one-way stream
     */
    public TestEnd(Device device, DeviceChoice choice, Settings settings, boolean leads, Watchdog watchdog) {
        this.settings = settings;
        this.leads = leads;
        this.watchdog = watchdog;
        alarm = watchdog.alarm;
        events = settings.events();
        layout = settings.layout();
        int sendDepth = settings.txDepth();
        int receiveDepth = receives() ? settings.rxDepth() : 1;
        int capacity = settings.queuePairs() * (sendDepth + receiveDepth);
        checkLimit(device, "--qp", settings.queuePairs(), Limit.QUEUE_PAIRS);
        checkLimit(device, "--tx-depth", sendDepth, Limit.QUEUE_DEPTH);
        checkLimit(device, "--rx-depth", receiveDepth, Limit.QUEUE_DEPTH);
        checkLimit(device, "--qp times both depths", capacity, Limit.COMPLETION_QUEUE_CAPACITY);

        ProtectionDomain domain = device.newProtectionDomain();
        completions = device.newCompletionQueue(capacity);
        buffer = domain.allocate(settings.traffic() + " test", layout.bytes(), rights())
                .buffer();
        QueuePairBuilder builder = choice.applyTo(domain.queuePair(completions))
                .sendDepth(sendDepth)
                .receiveDepth(receiveDepth);
        if (settings.mtu() != Settings.AUTOMATIC) {
            builder.mtu(settings.mtu());
        }
        QueuePair first = buildFirst(builder, settings);
        queuePairs.add(first);
        while (queuePairs.size() < settings.queuePairs()) {
            queuePairs.add(builder.build());
        }
        chosenPort = describe(device, first, settings);
        alarm.onRaised(completions::close);
        device.onEvent(this::onEvent);
    }

    private static void checkLimit(Device device, String what, int value, Limit limit) {
        long most = device.info().limit(limit);
        if (value > most) {
            throw new CommandFailure(what + " can be at most " + most + " on " + device.name() + ", not " + value);
        }
    }

    private Access[] rights() {
        if (!isTarget()) {
            return new Access[] {Access.LOCAL_WRITE};
        }
        return new Access[] {
            Access.LOCAL_WRITE, settings.traffic() == Traffic.WRITE ? Access.REMOTE_WRITE : Access.REMOTE_READ
        };
    }

    private static QueuePair buildFirst(QueuePairBuilder builder, Settings settings) {
        if (settings.inline() != Settings.AUTOMATIC) {
            return builder.maxInline(settings.inline()).build();
        }
        for (int guess = settings.traffic() == Traffic.PINGPONG ? 0 : INLINE_GUESSES.size() - 1; ; guess++) {
            try {
                return builder.maxInline(INLINE_GUESSES.get(guess)).build();
            } catch (RdmaException refused) {
                if (guess == INLINE_GUESSES.size() - 1) {
                    throw refused;
                }
            }
        }
    }

    private static ChosenPort describe(Device device, QueuePair queuePair, Settings settings) {
        int mtu = device.port(queuePair.port()).mtu();
        return new ChosenPort(
                device.name(),
                device.info().provider(),
                queuePair.port(),
                queuePair.gid().map(GidEntry::index).orElse(-1),
                queuePair.gid().map(GidEntry::gid).orElse(Gid.NONE),
                settings.mtu() == Settings.AUTOMATIC ? mtu : Math.min(mtu, settings.mtu()),
                queuePair.maxInline());
    }

    private void onEvent(DeviceEvent event) {
        if (event.type() == EventType.DEVICE_REMOVED) {
            alarm.raise(new CommandFailure(chosenPort.device() + " failed or was removed during the test"));
        } else if (event.type() == EventType.PORT_DOWN && event.port().orElse(0) == chosenPort.port()) {
            alarm.raise(new CommandFailure(
                    "port " + chosenPort.port() + " of " + chosenPort.device() + " went down during the test"));
        }
    }

    public List<QueuePair> queuePairs() {
        return List.copyOf(queuePairs);
    }

    public ChosenPort chosenPort() {
        return chosenPort;
    }

    /** Says whether the peer writes to or reads from this end's memory. */
    public boolean isTarget() {
        return isReached() && (settings.traffic() == Traffic.WRITE || settings.traffic() == Traffic.READ);
    }

    /** Returns the memory that a queue pair's peer may reach, if this end {@link #isTarget is a target}. */
    public RemoteBuffer exposed(int queuePair) {
        return buffer.remote().slice(layout.exposed(queuePair), layout.span());
    }

    /** Returns the bytes that each queue pair reaches of a target: the largest size, or a page if that is more. */
    public long span() {
        return layout.span();
    }

    /** Says whether this end writes to or reads from the peer's memory. */
    public boolean needsTargets() {
        return posts() && (settings.traffic() == Traffic.WRITE || settings.traffic() == Traffic.READ);
    }

    /** Returns how many messages of a size a verified round can have. */
    public int slots(int size) {
        return layout.slots(size);
    }

    /** Says whether this end posts a stream. */
    boolean posts() {
        return leads || settings.bidirectional();
    }

    /** Says whether the peer posts a stream. */
    boolean isReached() {
        return !leads || settings.bidirectional();
    }

    boolean receives() {
        return settings.traffic() == Traffic.PINGPONG || (settings.traffic() == Traffic.SEND && isReached());
    }

    /** Waits for at least one callback. */
    void await(CompletionHandler handler) throws InterruptedException {
        int count = events ? sleep(handler) : spin(handler);
        if (count == CompletionQueue.CLOSED) {
            throw alarm.raise(new CommandFailure(chosenPort.device() + " was closed or removed during the test"));
        }
    }

    private int sleep(CompletionHandler handler) throws InterruptedException {
        int count = 0;
        while (count == 0) {
            count = completions.poll(handler, CALLBACKS_PER_POLL, SLEEP);
        }
        return count;
    }

    /** Yields after tens of microseconds: a peer that shares this core would otherwise wait out a whole time slice. */
    @SuppressWarnings("ThreadPriorityCheck")
    private int spin(CompletionHandler handler) {
        for (int spins = 1; ; spins++) {
            int count = completions.poll(handler, CALLBACKS_PER_POLL);
            if (count != 0) {
                return count;
            }
            if (spins % SPINS_BEFORE_YIELD == 0) {
                Thread.yield();
            }
        }
    }
}

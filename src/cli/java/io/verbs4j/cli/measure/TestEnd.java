package io.verbs4j.cli.measure;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.DeviceEvent;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.EventType;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.Limit;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One end of a test: its queue pairs, not yet connected, their completion queue and their buffer. All of it belongs to
 * the device, and goes when that is closed. A port that goes down and a device that is removed raise the alarm, and the
 * alarm ends any wait for completions.
 */
public final class TestEnd {
    /** Inline sizes to try in turn, since a device states no limit and only refuses. 236 is perftest's usual choice. */
    private static final List<Integer> INLINE_GUESSES = List.of(236, 64, 0);

    private static final int CALLBACKS_PER_POLL = 1024;
    private static final int SPINS_BEFORE_YIELD = 2048;
    private static final Duration SLEEP = Duration.ofMinutes(1);

    final Settings settings;
    final Layout layout;

    final Alarm alarm;
    final Watchdog watchdog;

    /** True at the client's end, or at the lower rank of a pair. */
    final boolean leads;

    /** True if the other end is a stock C tool. */
    final boolean stockPeer;

    private final CompletionQueue completions;
    private final boolean events;
    private final List<QueuePair> queuePairs = new ArrayList<>();
    private final Device device;
    private final ProtectionDomain domain;
    private final Markers markers;
    private final @Nullable QueuePair creditPair;
    private @Nullable RegisteredBuffer buffer;
    private boolean yields = true;

    /** On UD, each queue pair's peer and its address. */
    private final Map<QueuePair, Destination> destinations = new HashMap<>();

    private final SendRequest datagram = new SendRequest();

    private record Destination(Endpoint peer, AddressHandle handle) {}

    /**
     * Sets up one end.
     *
     * @param leads true at the client, which starts a ping-pong and posts a one-way stream
     * @param stockPeer true if the other end is a stock C tool, which knows no credits
     */
    public TestEnd(
            Device device,
            DeviceChoice choice,
            Settings settings,
            boolean leads,
            boolean stockPeer,
            Watchdog watchdog) {
        this.device = device;
        this.settings = settings;
        this.leads = leads;
        this.stockPeer = stockPeer;
        this.watchdog = watchdog;
        alarm = watchdog.alarm;
        events = settings.events();
        layout = settings.layout();
        // A verified write is followed by its flag.
        int leastDepth = settings.traffic() == Traffic.WRITE_LATENCY ? 2 : 1;
        int sendDepth = posts() ? Math.max(leastDepth, settings.txDepth()) : 1;
        int receiveDepth = receiveDepth();
        int creditDepth = settings.traffic() == Traffic.SEND && !stockPeer ? Credits.depth(settings) : 0;
        int capacity = settings.queuePairs() * (sendDepth + receiveDepth) + 2 * creditDepth;
        checkLimit(device, "--qp", settings.queuePairs(), Limit.QUEUE_PAIRS);
        checkLimit(device, "--tx-depth", sendDepth, Limit.QUEUE_DEPTH);
        checkLimit(device, "--rx-depth", receiveDepth, Limit.QUEUE_DEPTH);
        checkLimit(device, "--qp times both depths", capacity, Limit.COMPLETION_QUEUE_CAPACITY);

        if (settings.traffic().operation() == Traffic.ATOMIC && !device.supports(Capability.ATOMICS)) {
            throw new CommandFailure(device.name() + " has no atomics");
        }

        domain = device.newProtectionDomain();
        completions = device.newCompletionQueue(capacity);
        markers = new Markers(
                this, domain.allocate("markers", 1, Access.LOCAL_WRITE).buffer());
        QueuePairBuilder builder = settings.transport()
                .tune(choice.applyTo(domain.queuePair(completions)))
                .type(settings.transport().type())
                .sendDepth(sendDepth)
                .receiveDepth(receiveDepth);
        if (settings.mtu() != Settings.AUTOMATIC) {
            builder.mtu(settings.mtu());
        }
        queuePairs.add(posts() ? buildFirst(builder, settings) : builder.build());
        while (queuePairs.size() < settings.queuePairs()) {
            queuePairs.add(builder.build());
        }
        creditPair = creditDepth == 0
                ? null
                : builder.type(QueuePairType.RC)
                        .maxInline(0)
                        .sendDepth(creditDepth)
                        .receiveDepth(creditDepth)
                        .build();
        int mtu = queuePairs.get(0).mtu();
        if (settings.transport().type() == QueuePairType.UD && settings.largestSize() > mtu) {
            throw new CommandFailure("a datagram holds at most the MTU of " + mtu + " bytes; lower --size");
        }
        alarm.onRaised(completions::close);
        int port = queuePairs.get(0).port();
        device.onEvent(event -> onEvent(event, port));
    }

    private static void checkLimit(Device device, String what, int value, Limit limit) {
        long most = device.info().limit(limit);
        if (value > most) {
            throw new CommandFailure(what + " can be at most " + most + " on " + device.name() + ", not " + value);
        }
    }

    /** A ping-pong needs a spare receive, since the reply can arrive before the one that was used is posted again. */
    int receiveDepth() {
        return settings.traffic() == Traffic.PINGPONG
                ? Math.max(2, settings.rxDepth())
                : receives() ? settings.rxDepth() : 1;
    }

    /** Returns the buffer of the traffic. The first call allocates it, so a server pins nothing large for a mere request. */
    public RegisteredBuffer buffer() {
        if (buffer == null) {
            buffer = domain.allocate(settings.traffic() + " test", layout.bytes(), rights())
                    .buffer();
        }
        return buffer;
    }

    /** Starts the flow control of a stream of sends, or returns null if this test has none. */
    @Nullable
    Credits newCredits() {
        if (creditPair == null) {
            return null;
        }
        return new Credits(
                creditPair,
                domain.allocate("credits", Credits.bytes(settings), Access.LOCAL_WRITE)
                        .buffer(),
                settings);
    }

    /** Connects one of this end's queue pairs, or on UD notes where its sends go. */
    public void connect(QueuePair queuePair, Endpoint peer) {
        if (queuePair.type() == QueuePairType.UD) {
            destinations.put(queuePair, new Destination(peer, queuePair.newAddressHandle(peer)));
        } else {
            queuePair.connect(peer);
        }
    }

    /** Returns the address that a queue pair's sends need, or null if it is connected. */
    @Nullable
    AddressHandle addressOf(QueuePair queuePair) {
        Destination destination = destinations.get(queuePair);
        return destination == null ? null : destination.handle;
    }

    /** Stages a send to the peer, whose address is that of {@link #addressOf}. */
    void send(SendQueue sends, @Nullable AddressHandle to, long token, RegisteredBuffer source, long offset, int size) {
        if (to == null) {
            sends.send(token, source, offset, size);
            return;
        }
        datagram.send().add(source, offset, size).to(to);
        sends.stage(token, size > 0 && size <= queuePairs.get(0).maxInline() ? datagram.inline() : datagram);
    }

    /** Throws if a datagram came from anybody but the peer that its queue pair will send to. */
    void checkSender(Completion received) {
        Destination expected = destinations.get(received.queuePair());
        if (expected != null
                && (received.senderNumber() != expected.peer.number()
                        || !(received.senderGid().equals(Gid.NONE)
                                ? received.senderLid() == expected.peer.lid()
                                : received.senderGid().equals(expected.peer.gid())))) {
            throw alarm.raise(
                    new CommandFailure("a datagram came from another queue pair than the one that the peer named"));
        }
    }

    public Markers markers() {
        return markers;
    }

    /** Has a ping-pong spin without yielding, which suits an end that shares no core with its peer. */
    public void hasOwnCore() {
        yields = !settings.traffic().isLatency();
    }

    private Access[] rights() {
        Access own = settings.traffic().operation() == Traffic.READ && posts()
                ? DeviceChoice.readTargetAccess(device)
                : Access.LOCAL_WRITE;
        if (!isTarget()) {
            return new Access[] {own};
        }
        Access remote =
                switch (settings.traffic().operation()) {
                    case WRITE -> Access.REMOTE_WRITE;
                    case ATOMIC -> Access.REMOTE_ATOMIC;
                    default -> Access.REMOTE_READ;
                };
        return new Access[] {own, remote};
    }

    private static QueuePair buildFirst(QueuePairBuilder builder, Settings settings) {
        if (settings.inline() != Settings.AUTOMATIC) {
            return builder.maxInline(settings.inline()).build();
        }
        for (int guess = settings.traffic().isAnswered() ? 0 : INLINE_GUESSES.size() - 1; ; guess++) {
            try {
                return builder.maxInline(INLINE_GUESSES.get(guess)).build();
            } catch (RdmaException refused) {
                if (guess == INLINE_GUESSES.size() - 1) {
                    throw refused;
                }
            }
        }
    }

    /** Returns the port and the settings in effect. Ask after connecting, which can lower the MTU. */
    public ChosenPort chosenPort() {
        QueuePair queuePair = queuePairs.get(0);

        return new ChosenPort(
                device.name(),
                device.info().provider(),
                queuePair.port(),
                queuePair.gid().map(GidEntry::index).orElse(-1),
                queuePair.gid().map(GidEntry::gid).orElse(Gid.NONE),
                queuePair.mtu(),
                queuePair.maxInline());
    }

    private void onEvent(DeviceEvent event, int port) {
        if (event.type() == EventType.DEVICE_REMOVED) {
            alarm.raise(new CommandFailure(device.name() + " failed or was removed during the test"));
        } else if (event.type() == EventType.PORT_DOWN && event.port().orElse(0) == port) {
            alarm.raise(new CommandFailure("port " + port + " of " + device.name() + " went down during the test"));
        }
    }

    /** Returns the queue pairs that carry the traffic. */
    public List<QueuePair> queuePairs() {
        return List.copyOf(queuePairs);
    }

    /** Returns every queue pair that has to be connected: those of the traffic, and last that of the credits. */
    public List<QueuePair> allQueuePairs() {
        return Stream.concat(queuePairs.stream(), Stream.ofNullable(creditPair)).toList();
    }

    /** Says whether the peer writes to or reads from this end's memory. */
    public boolean isTarget() {
        return isReached() && settings.traffic().isOneSided();
    }

    /** Returns the memory that a queue pair's peer may reach, if this end {@link #isTarget is a target}. */
    public RemoteBuffer exposed(int queuePair) {
        return buffer().remote().slice(layout.exposed(queuePair), layout.span());
    }

    /** Returns the bytes that each queue pair reaches of a target: the largest size, or a page if that is more. */
    public long span() {
        return layout.span();
    }

    /** Says whether this end writes to or reads from the peer's memory. */
    public boolean needsTargets() {
        return posts() && settings.traffic().isOneSided();
    }

    /** Returns how many messages of a size a verified round can have. */
    public int slots(int size) {
        return layout.slots(size);
    }

    /** Says whether this end posts requests. */
    boolean posts() {
        return leads || settings.traffic().isAnswered() || settings.bidirectional();
    }

    /** Says whether the peer posts requests. */
    boolean isReached() {
        return !leads || settings.traffic().isAnswered() || settings.bidirectional();
    }

    boolean receives() {
        return settings.traffic() == Traffic.PINGPONG || (settings.traffic() == Traffic.SEND && isReached());
    }

    /** Paces a thread that watches its own memory: it yields as {@link #spin} does, and throws once the alarm is raised. */
    @SuppressWarnings("ThreadPriorityCheck")
    void pause(int spins) {
        if (events || spins % SPINS_BEFORE_YIELD == 0) {
            alarm.check();
            if (events || yields) {
                Thread.yield();
            }
        }
    }

    /** Waits for at least one callback. */
    void await(CompletionHandler handler) throws InterruptedException {
        checkOpen(events ? pollSleeping(handler) : spin(handler));
    }

    /** Waits for at least one callback, without spinning. */
    void sleep(CompletionHandler handler) throws InterruptedException {
        checkOpen(pollSleeping(handler));
    }

    private void checkOpen(int count) {
        if (count == CompletionQueue.CLOSED) {
            throw alarm.raise(new CommandFailure(device.name() + " was closed or removed during the test"));
        }
    }

    private int pollSleeping(CompletionHandler handler) throws InterruptedException {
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
            if (yields && spins % SPINS_BEFORE_YIELD == 0) {
                Thread.yield();
            }
        }
    }
}

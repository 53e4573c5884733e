package io.verbs4j;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.concurrent.DeferredWork;
import io.verbs4j.internal.concurrent.DeviceLock;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.OnDemandUse;
import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortInfo;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** What all objects of one open device share. Every control call runs under its lock; posting and polling do not. */
final class Context {
    /** The least time between two searches for batches whose thread has died. An idle device searches once a tick. */
    private static final Duration RESCUE_INTERVAL = Duration.ofMillis(500);

    private static final int RECHECK_MILLIS = 50;

    final ReentrantLock lock = new DeviceLock();
    final NativeDevice device;

    /** As of opening: good for the name, limits and capabilities, but not for the ports' state. */
    final DeviceInfo info;

    final ProviderTraits traits;

    /** The objects that events can name, by native handle. */
    final Map<Long, Resource> subjects = new HashMap<>();

    /** The send and receive queues that the device has. */
    final Set<WorkQueue> queues = new LinkedHashSet<>();

    /** The objects whose close was cut short by an error of the JVM are found from here. */
    @Nullable
    Resource root;

    final DeferredWork deferred;

    final DeferredWork.Task finishCloses = new DeferredWork.Task() {
        @Override
        protected int run() {
            Objects.requireNonNull(root).finishCloses();
            return DeferredWork.DONE;
        }
    };

    private long nextRescue = System.nanoTime();

    Context(NativeDevice device) {
        Preload.failurePaths();
        this.device = device;
        info = device.query();
        traits = device.traits();
        deferred = new DeferredWork(device::wake);
    }

    /**
     * Does the work that posts, polls and closes have left to the event thread, which calls this under the lock each time
     * it wakes. Returns how many milliseconds it may sleep.
     */
    int runDeferred() {
        if (Deadline.nanosLeft(nextRescue) <= 0) {
            nextRescue = Deadline.after(RESCUE_INTERVAL);
            queues.forEach(SlowPosting::rescue);
        }
        return deferred.runAll();
    }

    /**
     * Runs a step once no outstanding request names a closed region: at once, or later on the event thread. Some
     * providers copy small messages into their buffers inside the poll. The caller holds the lock.
     */
    void afterLastRequest(MemoryRegion region, Runnable step) {
        List<WorkQueue> users = new ArrayList<>();
        for (WorkQueue queue : queues) {
            if (region.writable && queue.domain == region.domain && names(queue, region)) {
                users.add(queue);
            }
        }
        if (users.isEmpty()) {
            step.run();
            return;
        }
        deferred.schedule(new DeferredWork.Task() {
            @Override
            protected int run() {
                users.removeIf(queue -> !queues.contains(queue) || !names(queue, region));
                if (!users.isEmpty()) {
                    return RECHECK_MILLIS;
                }
                step.run();
                return DeferredWork.DONE;
            }
        });
    }

    private static boolean names(WorkQueue queue, MemoryRegion region) {
        return queue.anyOutstanding(slot -> queue.names(slot, region));
    }

    void locked(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            lock.unlock();
        }
    }

    void require(Capability capability) {
        if (!info.supports(capability)) {
            throw lacks(capability, "");
        }
    }

    void requireOnDemand(QueuePairType type, OnDemandUse use) {
        if (!traits.pagesOnDemand(type, use)) {
            String what = use.name().toLowerCase(Locale.ROOT).replace('_', ' ');
            throw lacks(
                    Capability.ON_DEMAND_PAGING,
                    " for the " + what + " of " + type + " queue pairs; register that memory without ON_DEMAND");
        }
    }

    RdmaException lacks(Capability capability, String detail) {
        return new RdmaException(
                RdmaException.Reason.UNSUPPORTED, info.name() + " lacks the capability " + capability + detail);
    }

    /** Returns the value if it lies between a minimum and one of the device's limits. */
    int within(String what, int value, int min, Limit limit) {
        if (value < min || value > info.limit(limit)) {
            throw new IllegalArgumentException(what + " must be from " + min + " to " + info.limit(limit) + " on "
                    + info.name() + ", not " + value);
        }
        return value;
    }

    /** The caller holds the lock. */
    PortInfo port(int number) {
        if (number < 1 || number > info.ports().size()) {
            throw new IllegalArgumentException(
                    "the port must be from 1 to " + info.ports().size() + " on " + info.name() + ", not " + number);
        }
        return device.queryPort(number);
    }

    /** The caller holds the lock. */
    PortInfo activePort(int number) {
        PortInfo port = port(number);
        if (!port.isActive()) {
            throw portDown(number);
        }
        return port;
    }

    RdmaException portDown(int number) {
        return new RdmaException(
                RdmaException.Reason.PORT_DOWN,
                "port " + number + " of " + info.name()
                        + " is down. Check the cable, the network interface and the subnet manager");
    }
}

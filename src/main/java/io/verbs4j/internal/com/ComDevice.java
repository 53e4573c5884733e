package io.verbs4j.internal.com;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.os.WindowsEvent;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeDevice;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.EventType;
import io.verbs4j.model.RdmaException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * A device whose events are the ends of overlapped calls.
 *
 * <p>Windows cancels a pending call when the thread that started it ends. So every long call is started in {@link
 * Source#drain}, by the device's event thread, which lives as long as the device.
 */
public abstract class ComDevice implements NativeDevice {
    /** Something that has overlapped calls to start or under way. */
    public interface Source {
        /** Reports the calls that are done, and starts those that are due. The sink may destroy any source. */
        void drain(EventSink sink);
    }

    private static final Duration PROBE_INTERVAL = Duration.ofMillis(200);

    public final String name;
    private final Set<Source> sources = new LinkedHashSet<>();
    private long probeAt = Deadline.after(PROBE_INTERVAL);

    /** Shared by the calls of all sources. */
    public final WindowsEvent event = new WindowsEvent();

    protected ComDevice(String name) {
        this.name = name;
    }

    /** Binds a file to the completion port through which its completion queues are watched. */
    protected static void bindToPort(long file) {
        PortWatch.port().bind(file);
    }

    /** Makes a cheap call that fails with {@code DEVICE_REMOVED} once the adapter has gone, since no event need say so. */
    protected abstract void probe();

    /** Returns the IP addresses that the adapter has now. */
    protected abstract List<InetAddress> addresses();

    protected abstract ComListener.Steps listenerSteps();

    /** Has the event thread drain a source at once, and whenever it wakes. */
    public final void watch(Source source) {
        sources.add(source);
        wake();
    }

    public final void unwatch(Source source) {
        sources.remove(source);
    }

    public final boolean isWatching(Source source) {
        return sources.contains(source);
    }

    @Override
    public final NativeListener listen(InetSocketAddress address, int backlog) {
        return ComListener.open(this, address, backlog);
    }

    @Override
    public final void awaitEvents(int timeoutMillis) {
        event.await(timeoutMillis);
    }

    @Override
    public final void wake() {
        event.set();
    }

    @Override
    public final void drainEvents(EventSink sink) {
        if (Deadline.nanosLeft(probeAt) <= 0) {
            drain(unused -> probe(), sink);
            probeAt = Deadline.after(PROBE_INTERVAL);
        }
        for (Source source : List.copyOf(sources)) {
            if (sources.contains(source)) {
                drain(source, sink);
            }
        }
    }

    /** A source that fails is tried again in a later turn, and does not hold up the others. */
    private void drain(Source source, EventSink sink) {
        try {
            source.drain(sink);
        } catch (RdmaException e) {
            if (e.reason() == RdmaException.Reason.DEVICE_REMOVED) {
                sink.event(EventType.DEVICE_REMOVED, 0, 0);
            } else {
                Log.debug("cannot handle an event of " + name, e);
            }
            // A call that failed at once has set the event, and trying again at once would spin.
            Deadline.backOff(Integer.MAX_VALUE);
        }
    }
}

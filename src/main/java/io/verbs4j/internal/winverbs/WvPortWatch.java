package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.model.EventType;
import io.verbs4j.model.PortInfo;
import java.util.Map;
import java.util.TreeMap;

/** Keeps one {@code Notify} pending for a port, and turns its flags into events. */
final class WvPortWatch implements WvDevice.Source {
    private static final int ERROR = 1;
    private static final int STATE = 2;
    private static final Map<Integer, EventType> CHANGES = new TreeMap<>(Map.of(
            4, EventType.GID_CHANGED,
            8, EventType.LID_CHANGED,
            16, EventType.PARTITION_KEY_CHANGED,
            32, EventType.SUBNET_MANAGER_CHANGED));

    final Overlapped call;

    private final WvDevice device;
    private final int port;
    private boolean active;

    /** Set until the port's new state has been read, which may take more than one try. */
    private boolean stateChanged;

    WvPortWatch(WvDevice device, PortInfo port) {
        this.device = device;
        this.port = port.number();
        active = port.isActive();
        call = new Overlapped(device.event);
    }

    void renew() {
        call.start(device.device, Method.NOTIFY_PORT, device.name, port, call.address(), call.outputAddress());
    }

    @Override
    public void drain(EventSink sink) {
        if (call.isDone()) {
            int flags = call.finish() == 0 ? call.output() : ERROR;
            if ((flags & ERROR) != 0) {
                device.sources.remove(this);
                sink.event(EventType.DEVICE_REMOVED, 0, 0);
                return;
            }
            stateChanged |= (flags & STATE) != 0;
            CHANGES.forEach((flag, type) -> {
                if ((flags & flag) != 0) {
                    sink.event(type, port, 0);
                }
            });
        }
        if (call.isIdle()) {
            renew();
        }
        if (stateChanged) {
            reportState(sink);
        }
    }

    /** The flag does not say which way the port went. If it is as before, it went there and back. */
    private void reportState(EventSink sink) {
        boolean now = device.queryPort(port).isActive();
        stateChanged = false;
        do {
            active = !active;
            sink.event(active ? EventType.PORT_UP : EventType.PORT_DOWN, port, 0);
        } while (active != now);
    }
}

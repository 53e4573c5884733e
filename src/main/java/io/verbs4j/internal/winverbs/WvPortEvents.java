package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.ComDevice;
import io.verbs4j.internal.com.Overlapped;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.model.EventType;
import io.verbs4j.model.PortInfo;
import java.util.Map;
import java.util.TreeMap;

/** Keeps one {@code Notify} pending for a port, and turns its flags into events. */
final class WvPortEvents implements ComDevice.Source {
    private static final int ERROR = 1; // C: WV_EVENT_ERROR
    private static final int STATE = 2; // C: WV_EVENT_STATE
    private static final Map<Integer, EventType> CHANGES = new TreeMap<>(Map.of(
            4, EventType.GID_CHANGED, // C: WV_EVENT_ADDRESS
            8, EventType.LID_CHANGED, // C: WV_EVENT_LINK_ADDRESS
            16, EventType.PARTITION_KEY_CHANGED, // C: WV_EVENT_PARTITION
            32, EventType.SUBNET_MANAGER_CHANGED)); // C: WV_EVENT_MANAGEMENT

    private final Overlapped call;

    private final WvDevice device;
    private final int port;
    private boolean active;

    /** Set until the port's new state has been read, which may take more than one try. */
    private boolean stateChanged;

    WvPortEvents(WvDevice device, PortInfo port) {
        this.device = device;
        this.port = port.number();
        active = port.isActive();
        call = device.device.newCall(device.event);
    }

    @Override
    public void drain(EventSink sink) {
        if (call.isDone()) {
            int flags = call.status() == 0 ? call.output() : ERROR;
            if ((flags & ERROR) != 0) {
                device.unwatch(this);
                sink.event(EventType.DEVICE_REMOVED, 0, 0);
                return;
            }
            device.queries.forgetMtu(port);
            stateChanged |= (flags & STATE) != 0;
            CHANGES.forEach((flag, type) -> {
                if ((flags & flag) != 0) {
                    sink.event(type, port, 0);
                }
            });
            call.finish();
        }
        if (call.isIdle()) {
            call.startWith(Method.NOTIFY_PORT, device.name, port, call.address(), call.outputAddress());
        }
        if (stateChanged) {
            reportState(sink);
        }
    }

    /** The flag does not say which way the port went. A port whose state is unchanged went down and up, or up and down. */
    private void reportState(EventSink sink) {
        boolean now = device.queryPort(port).isActive();
        stateChanged = false;
        do {
            active = !active;
            sink.event(active ? EventType.PORT_UP : EventType.PORT_DOWN, port, 0);
        } while (active != now);
    }
}

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.Layouts.CmEvent;
import io.verbs4j.internal.ibverbs.Layouts.CmId;
import io.verbs4j.internal.ibverbs.Layouts.ConnParam;
import io.verbs4j.internal.ibverbs.Layouts.EventChannel;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.os.Libc;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.EventSink;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.EventType;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;

/**
 * A device's {@code rdma_event_channel}, and the ids on it.
 *
 * <p>No id owns a queue pair. Ours are moved through their states with the attributes that librdmacm works out, so they
 * can come from our own context, and librdmacm never touches one behind the library's back.
 */
final class CmChannel {
    /** A copy of an {@code rdma_cm_event}. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Event(
            long id, long listenId, int type, int status, byte[] privateData, int responderDepth, int initiatorDepth) {}

    /** A flood of requests must not keep the device's lock, or hold up deadlines. The rest stay readable. */
    private static final int EVENTS_PER_TURN = 64;

    final IbvContextDevice device;
    final Calls calls;
    final int descriptor;
    final Map<Long, CmConnection> connections = new HashMap<>();

    private final Map<Long, CmListener> listeners = new HashMap<>();
    private final long handle;

    CmChannel(IbvContextDevice device) {
        this.device = device;
        calls = device.provider.cm();
        if (!calls.library.has("rdma_establish")) {
            throw new RdmaException(
                    RdmaException.Reason.NO_LIBRARY,
                    "librdmacm.so.1 lacks rdma_establish; install rdma-core 23 or later");
        }
        handle = calls.create("rdma_create_event_channel", device.name + " (it needs the rdma_ucm module)");
        descriptor = Calls.intAt(handle, EventChannel.FD);
        try {
            Libc.setNonBlocking(descriptor);
        } catch (RdmaException e) {
            destroy();
            throw e;
        }
    }

    long newId() {
        long[] id = {0};
        calls.settingErrno("rdma_create_id", device.name, handle, id, 0L, RDMA_PS_TCP);
        return id[0];
    }

    void destroyId(long id) {
        calls.settingErrno("rdma_destroy_id", device.name, id);
    }

    static byte[] encode(InetSocketAddress address) {
        return SocketAddresses.encode(address, AF_INET6);
    }

    static InetSocketAddress addressAt(long id, int offset) {
        return SocketAddresses.decode(new Pointer(id).getByteArray(offset, SocketAddresses.SIZE));
    }

    /** Returns the name of the device that an id is bound to; an id that is bound to none counts as ours. */
    String deviceOf(long id) {
        long context = Calls.pointerAt(id, CmId.VERBS);
        if (context == 0) {
            return device.name;
        }
        device.provider.noteCmContext(context);
        return IbvProvider.nameOf(Calls.pointerAt(context, IbvContext.DEVICE));
    }

    NativeListener listen(InetSocketAddress address, int backlog) {
        String subject = SocketAddresses.text(address) + " on " + device.name;
        long id = newId();
        try {
            calls.settingErrno("rdma_bind_addr", subject, id, encode(address));
            if (!deviceOf(id).equals(device.name)) {
                throw new RdmaException(
                        RdmaException.Reason.UNREACHABLE,
                        "cannot listen on " + subject + ": the address belongs to " + deviceOf(id));
            }
            calls.settingErrno("rdma_listen", subject, id, backlog);
        } catch (RuntimeException | Error e) {
            destroyId(id);
            throw e;
        }
        CmListener listener = new CmListener(id, addressAt(id, CmId.ROUTE__ADDR__SRC_ADDR));
        listeners.put(id, listener);
        return listener;
    }

    void drain(EventSink sink) {
        long[] slot = {0};
        for (int i = 0; i < EVENTS_PER_TURN && calls.library.callInt("rdma_get_cm_event", handle, slot) == 0; i++) {
            Event event = copy(new Pointer(slot[0]));
            calls.library.callInt("rdma_ack_cm_event", slot[0]);
            CmConnection connection = connections.get(event.id);
            if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST) {
                requested(event, sink);
            } else if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL
                    && deviceOf(event.id).equals(device.name)) {
                sink.event(EventType.DEVICE_REMOVED, 0, 0);
            } else if (connection != null) {
                connection.handle(event, sink);
            }
        }
    }

    private static Event copy(Pointer event) {
        long data = event.getLong(CmEvent.PARAM + ConnParam.PRIVATE_DATA);
        int length = event.getByte(CmEvent.PARAM + ConnParam.PRIVATE_DATA_LEN) & 0xff;
        return new Event(
                event.getLong(CmEvent.ID),
                event.getLong(CmEvent.LISTEN_ID),
                event.getInt(CmEvent.EVENT),
                event.getInt(CmEvent.STATUS),
                data == 0 ? new byte[0] : new Pointer(data).getByteArray(0, length),
                event.getByte(CmEvent.PARAM + ConnParam.RESPONDER_RESOURCES) & 0xff,
                event.getByte(CmEvent.PARAM + ConnParam.INITIATOR_DEPTH) & 0xff);
    }

    private void requested(Event event, EventSink sink) {
        CmListener listener = listeners.get(event.listenId);
        if (!deviceOf(event.id).equals(device.name) || listener == null) {
            calls.library.callInt("rdma_reject", event.id, 0L, 0);
            calls.library.callInt("rdma_destroy_id", event.id);
        } else {
            sink.requested(listener, CmConnection.requested(this, event), event.privateData);
        }
    }

    void destroy() {
        calls.library.callLong("rdma_destroy_event_channel", handle);
    }

    private final class CmListener implements NativeListener {
        private final long id;
        private final InetSocketAddress address;

        CmListener(long id, InetSocketAddress address) {
            this.id = id;
            this.address = address;
        }

        @Override
        public InetSocketAddress address() {
            return address;
        }

        @Override
        public long handle() {
            return id;
        }

        @Override
        public void destroy() {
            destroyId(id);
            listeners.remove(id);
        }
    }
}

package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.Layouts.CmEvent;
import io.verbs4j.internal.ibverbs.Layouts.CmId;
import io.verbs4j.internal.ibverbs.Layouts.ConnParam;
import io.verbs4j.internal.ibverbs.Layouts.EventChannel;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.ibverbs.Layouts.UdParam;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.Libc;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.Refusals;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_event_channel}: makes ids, and reads their events without blocking. Not thread-safe. */
final class CmEventChannel {
    /** A copy of an {@code rdma_cm_event}. {@code datagram} is its parameters as an {@code rdma_ud_param}. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Event(
            long id,
            long listenId,
            int type,
            int status,
            byte[] privateData,
            int responderDepth,
            int initiatorDepth,
            byte[] datagram) {}

    final Calls calls;
    final long handle;
    final int descriptor;

    private final IbvProvider provider;
    private final String subject;
    private final long acknowledge;

    /** An event that has been fetched and not yet acknowledged, or 0. A destroy of its id would wait for it for ever. */
    private final long[] fetched = {0};

    /** Stays until {@link #consume}, so that an error of the JVM loses no event. */
    private @Nullable Event current;

    private boolean destroyed;

    CmEventChannel(IbvProvider provider, String subject) {
        this.provider = provider;
        this.subject = subject;
        calls = provider.cm();
        if (!calls.library.has("rdma_establish")) {
            throw new RdmaException(
                    RdmaException.Reason.NO_LIBRARY,
                    "librdmacm.so.1 lacks rdma_establish; install rdma-core 23 or later");
        }
        acknowledge = calls.library.address("rdma_ack_cm_event");
        handle = calls.create("rdma_create_event_channel", subject + " (it needs the rdma_ucm module)");
        try {
            descriptor = Calls.intAt(handle, EventChannel.FD);
            Libc.setNonBlocking(descriptor);
        } catch (RuntimeException | Error e) {
            destroy();
            throw e;
        }
    }

    static byte[] encode(InetSocketAddress address) {
        return SocketAddresses.encode(address, AF_INET6);
    }

    static InetSocketAddress localAddress(long id) {
        return SocketAddresses.decode(new Pointer(id).getByteArray(CmId.ROUTE__ADDR__SRC_ADDR, SocketAddresses.SIZE));
    }

    static InetSocketAddress remoteAddress(long id) {
        return SocketAddresses.decode(new Pointer(id).getByteArray(CmId.ROUTE__ADDR__DST_ADDR, SocketAddresses.SIZE));
    }

    static int port(long id) {
        return new Pointer(id).getByte(CmId.PORT_NUM) & 0xff;
    }

    /** Returns the name of the device that an id is bound to. One that is bound to a wildcard has none. */
    Optional<String> deviceOf(long id) {
        long context = Calls.pointerAt(id, CmId.VERBS);
        if (context == 0) {
            return Optional.empty();
        }
        provider.noteCmContext(context);
        return Optional.of(IbvProvider.nameOf(Calls.pointerAt(context, IbvContext.DEVICE)));
    }

    long newId(int portSpace) {
        long[] id = {0};
        calls.settingErrno("rdma_create_id", subject, handle, id, 0L, portSpace);
        return id[0];
    }

    /** Returns 0, or the error number. */
    int bind(long id, InetSocketAddress address) {
        return calls.library.callInt("rdma_bind_addr", id, encode(address)) == 0 ? 0 : SharedLibrary.errno();
    }

    /** Starts resolving an address. Without a source, the routing table chooses the device. */
    void resolve(
            long id, @Nullable InetSocketAddress source, InetSocketAddress target, int timeoutMillis, String where) {
        Object from = source == null ? (Object) 0L : encode(source);
        calls.settingErrno("rdma_resolve_addr", where, id, from, encode(target), timeoutMillis);
    }

    /** Names the device and port that a resolved id leads through, unless they are the ones wanted. */
    Optional<String> otherRoute(long id, String device, int port) {
        String routed = deviceOf(id).orElse(device);
        return routed.equals(device) && port(id) == port ? Optional.empty() : Optional.of(routed + " port " + port(id));
    }

    /** Returns a new id that listens. */
    long listen(int portSpace, InetSocketAddress address, int backlog, String where) {
        long id = newId(portSpace);
        try {
            int errno = bind(id, address);
            // The kernel gives EADDRNOTAVAIL both for a foreign address and for a clash that involves a wildcard.
            if (errno == Errno.EADDRNOTAVAIL && bind(id, new InetSocketAddress(address.getAddress(), 0)) == 0) {
                errno = Errno.EADDRINUSE;
            }
            if (errno != 0) {
                throw Errno.failure("rdma_bind_addr", where, errno);
            }
            calls.settingErrno("rdma_listen", where, id, backlog);
            return id;
        } catch (RuntimeException | Error e) {
            destroyId(id);
            throw e;
        }
    }

    /** Rejects a request that has no owner, and destroys its id. */
    void turnAway(long id, ConnectionRejectedException.Kind why) {
        byte[] note = Refusals.note(why);
        calls.library.callInt("rdma_reject", id, note, note.length);
        destroyId(id);
    }

    /** Destroys an id. A failure leaves it alive, so one more try is safe. */
    void destroyId(long id) {
        copyFetched();
        if (calls.library.callInt("rdma_destroy_id", id) != 0) {
            calls.settingErrno("rdma_destroy_id", subject, id);
        }
        if (current != null && current.id == id) {
            current = null;
        }
    }

    /** Says whether {@link #peek} has an event even if the descriptor is not readable. */
    boolean hasLeftover() {
        return current != null || fetched[0] != 0;
    }

    /** Returns the oldest event, if there is one, and the same one again until it is consumed. */
    @Nullable
    Event peek() {
        if (!hasLeftover() && calls.library.callInt("rdma_get_cm_event", handle, fetched) != 0) {
            fetched[0] = 0;
        }
        copyFetched();
        return current;
    }

    void consume() {
        current = null;
    }

    private void copyFetched() {
        if (fetched[0] != 0) {
            Event copy = copy(new Pointer(fetched[0]));
            PointerCall.call(acknowledge, fetched[0], 0);
            fetched[0] = 0;
            current = copy;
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
                event.getByte(CmEvent.PARAM + ConnParam.INITIATOR_DEPTH) & 0xff,
                event.getByteArray(CmEvent.PARAM, UdParam.SIZE));
    }

    /** Destroys the channel, after every id on it. */
    void destroy() {
        if (!destroyed) {
            calls.library.callInt("rdma_destroy_event_channel", handle);
            destroyed = true;
        }
    }
}

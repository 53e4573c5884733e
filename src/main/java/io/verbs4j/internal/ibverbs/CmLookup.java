package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.CmEventChannel.Event;
import io.verbs4j.internal.ibverbs.Layouts.ConnParam;
import io.verbs4j.internal.ibverbs.Layouts.UdParam;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.NativeLookup;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_connect} in the UDP port space, which connects nothing. It has an event channel of its own. */
final class CmLookup implements NativeLookup {
    private final CmEventChannel channel;
    private final InetSocketAddress target;
    private final String device;
    private final String subject;
    private final int port;
    private final int timeoutMillis;

    /** An address of the port, to start again from if the routing table chooses another. It is used once. */
    private Optional<InetAddress> ownAddress;

    private long id;

    private CmLookup(IbvContextDevice device, InetSocketAddress target, int port, int timeoutMillis) {
        this.device = device.name;
        this.target = target;
        this.port = port;
        this.timeoutMillis = timeoutMillis;
        subject = SocketAddresses.text(target) + " from " + device.name;
        ownAddress = device.sourceFor(port, target.getAddress());
        channel = new CmEventChannel(device.provider, subject);
    }

    static CmLookup start(IbvContextDevice device, InetSocketAddress target, int port, int timeoutMillis) {
        CmLookup lookup = new CmLookup(device, target, port, timeoutMillis);
        try {
            lookup.resolve(null);
            return lookup;
        } catch (RuntimeException | Error e) {
            lookup.close();
            throw e;
        }
    }

    private void resolve(@Nullable InetSocketAddress source) {
        id = channel.newId(RDMA_PS_UDP);
        channel.resolve(id, source, target, timeoutMillis, subject);
    }

    @Override
    public @Nullable Answer advance() {
        for (Event event = channel.peek(); event != null; event = channel.peek()) {
            channel.consume();
            switch (event.type()) {
                case RDMA_CM_EVENT_ADDR_RESOLVED -> addressResolved();
                case RDMA_CM_EVENT_ROUTE_RESOLVED ->
                    channel.calls.settingErrno("rdma_connect", subject, id, new byte[ConnParam.SIZE]);
                case RDMA_CM_EVENT_ESTABLISHED -> {
                    return answer(ByteBuffer.wrap(event.datagram()).order(ByteOrder.nativeOrder()));
                }
                case RDMA_CM_EVENT_DEVICE_REMOVAL -> throw Errno.failure("rdma_connect", subject, Errno.EIO);
                case RDMA_CM_EVENT_ADDR_ERROR,
                        RDMA_CM_EVENT_ROUTE_ERROR,
                        RDMA_CM_EVENT_UNREACHABLE,
                        RDMA_CM_EVENT_REJECTED,
                        RDMA_CM_EVENT_CONNECT_ERROR ->
                    // A positive status is the peer's own answer, and a negative one our kernel's error number.
                    throw event.status() > 0
                            ? new RdmaException(
                                    Reason.REFUSED,
                                    "the lookup of " + subject + " was refused: no UD queue pair is published there")
                            : CmFailures.unreachable(event, subject, false);
                default -> {}
            }
        }
        return null;
    }

    private void addressResolved() {
        Optional<String> other = channel.otherRoute(id, device, port);
        if (other.isEmpty()) {
            channel.calls.settingErrno("rdma_resolve_route", subject, id, timeoutMillis);
            return;
        }
        InetAddress source = ownAddress.orElseThrow(() -> CmFailures.otherRoute(subject, port, other.get(), ""));
        ownAddress = Optional.empty();
        destroyId();
        resolve(new InetSocketAddress(source, 0));
    }

    private Answer answer(ByteBuffer parameters) {
        AddressVector path = AttributeCodec.path(parameters, UdParam.AH_ATTR, port)
                .orElseThrow(() -> new RdmaException(Reason.UNREACHABLE, "the lookup of " + subject + " gave no path"));
        return new Answer(path, parameters.getInt(UdParam.QP_NUM), parameters.getInt(UdParam.QKEY));
    }

    private void destroyId() {
        if (id != 0) {
            channel.destroyId(id);
            id = 0;
        }
    }

    @Override
    public void close() {
        destroyId();
        channel.destroy();
    }
}

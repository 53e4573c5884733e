package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.Layouts.ConnParam;
import io.verbs4j.internal.os.SocketAddresses;
import io.verbs4j.internal.spi.NativeListener;
import io.verbs4j.model.ConnectionRejectedException;
import java.net.InetSocketAddress;

/** An id that listens in the UDP port space, and answers each lookup with one queue pair's number. Runs under the device's lock. */
final class CmService implements NativeListener {
    private static final int BACKLOG = 1024;

    private final CmChannel channel;
    private final int port;

    /** The {@code rdma_conn_param} of every answer. The kernel adds the port space's Q_Key. */
    private final byte[] answer;

    private InetSocketAddress address;
    private long id;

    private CmService(CmChannel channel, InetSocketAddress address, int port, int queuePairNumber) {
        this.channel = channel;
        this.address = address;
        this.port = port;
        answer = Calls.struct(ConnParam.SIZE)
                .putInt(ConnParam.QP_NUM, queuePairNumber)
                .array();
    }

    static CmService start(CmChannel channel, InetSocketAddress address, int port, int queuePairNumber) {
        String where = SocketAddresses.text(address) + " on " + channel.device.name;
        if (!address.getAddress().isAnyLocalAddress()) {
            channel.checkOwner(address, where);
        }
        CmService service = new CmService(channel, address, port, queuePairNumber);
        service.id = channel.ids.listen(Constants.RDMA_PS_UDP, address, BACKLOG, where);
        try {
            channel.services.put(service.id, service);
            service.address = CmEventChannel.localAddress(service.id);
            return service;
        } catch (RuntimeException | Error e) {
            service.destroy();
            throw e;
        }
    }

    /** Answers a lookup, or rejects one that came through another port. Either way nothing follows, so its id goes. */
    void answer(long request) {
        CmEventChannel ids = channel.ids;
        if (ids.otherRoute(request, channel.device.name, port).isPresent()) {
            ids.turnAway(request, ConnectionRejectedException.Kind.OTHER_DEVICE);
            return;
        }
        // If this fails, the destroy rejects the lookup.
        ids.calls.library.callInt("rdma_accept", request, answer);
        ids.destroyId(request);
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
        if (id != 0) {
            long gone = id;
            channel.ids.destroyId(gone);
            id = 0;
            channel.services.remove(gone);
        }
    }
}

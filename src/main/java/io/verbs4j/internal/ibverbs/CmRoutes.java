package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;

/** Asks the connection manager which device an address leads to, with an id that lives only for the question. */
final class CmRoutes implements AutoCloseable {
    private final CmEventChannel channel;
    private final long id;

    private CmRoutes(IbvProvider provider, InetAddress address) {
        channel = new CmEventChannel(provider, address.getHostAddress());
        try {
            id = channel.newId(RDMA_PS_TCP);
        } catch (RuntimeException | Error e) {
            channel.destroy();
            throw e;
        }
    }

    static Optional<String> deviceWith(IbvProvider provider, InetAddress own) {
        try (CmRoutes routes = new CmRoutes(provider, own)) {
            int errno = routes.channel.bind(routes.id, new InetSocketAddress(own, 0));
            if (errno != 0 && errno != Errno.EADDRNOTAVAIL && errno != Errno.ENODEV) {
                throw Errno.failure("rdma_bind_addr", own.getHostAddress(), errno);
            }
            return errno == 0 ? routes.channel.deviceOf(routes.id) : Optional.empty();
        }
    }

    static String deviceTowards(IbvProvider provider, InetAddress peer, long deadline) throws InterruptedException {
        try (CmRoutes routes = new CmRoutes(provider, peer)) {
            return routes.resolve(peer, deadline);
        }
    }

    private String resolve(InetAddress peer, long deadline) throws InterruptedException {
        String subject = peer.getHostAddress();
        channel.resolve(id, null, new InetSocketAddress(peer, 0), Math.max(1, Deadline.millisLeft(deadline)), subject);
        CmEventChannel.Event event;
        // A sleep parks a virtual thread and ends on an interrupt, which a wait on the descriptor would not.
        while ((event = channel.peek()) == null) {
            if (Deadline.nanosLeft(deadline) <= 0) {
                throw new RdmaException(
                        Reason.TIMED_OUT, "found no route to " + subject + " in time. Check that the peer is up");
            }
            Thread.sleep(1);
        }
        int errno = Math.max(0, -event.status());
        return channel.deviceOf(id)
                .filter(name -> errno == 0)
                .orElseThrow(() -> new RdmaException(
                        Reason.UNREACHABLE,
                        Errno.message("rdma_resolve_addr", subject, errno)
                                + ". No RDMA device has a route to that address, or the peer does not answer"));
    }

    @Override
    public void close() {
        channel.destroyId(id);
        channel.destroy();
    }
}

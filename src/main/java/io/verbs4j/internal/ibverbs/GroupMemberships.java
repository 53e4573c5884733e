package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.RdmaException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.StandardProtocolFamily;
import java.nio.channels.DatagramChannel;

/** Joins multicast groups at the IP layer (IGMP, MLD). Without that, neither switches nor the host pass on RoCE v2 packets. */
final class GroupMemberships {
    private GroupMemberships() {}

    /** The join is in force when {@code rdma_join_multicast} returns; its event only repeats the group's address. */
    static NativeObject ipv4(CmEventChannel channel, GidEntry source, Gid group) {
        String subject = "the group " + group + " from " + source;
        ThroughId membership = new ThroughId(channel);
        try {
            membership.id = channel.newId(RDMA_PS_UDP);
            int errno = channel.bind(
                    membership.id, new InetSocketAddress(source.gid().toInetAddress(), 0));
            if (errno != 0) {
                throw Errno.failure("rdma_bind_addr", subject, errno);
            }
            channel.deviceOf(membership.id); // takes note of the context that librdmacm has opened
            byte[] address = CmEventChannel.encode(new InetSocketAddress(group.toInetAddress(), 0));
            channel.calls.settingErrno("rdma_join_multicast", subject, membership.id, address, 0L);
            return membership;
        } catch (RuntimeException | Error e) {
            membership.destroy();
            throw e;
        }
    }

    /** The kernel refuses {@code rdma_join_multicast} for IPv6 on RoCE v2. A socket that is bound to no port joins instead. */
    static NativeObject ipv6(GidEntry source, Gid group) {
        try {
            NetworkInterface through =
                    NetworkInterface.getByInetAddress(source.gid().toInetAddress());
            if (through == null) {
                throw new IOException("no interface here has that address");
            }
            DatagramChannel socket = DatagramChannel.open(StandardProtocolFamily.INET6);
            try {
                socket.join(group.toInetAddress(), through);
                return new ThroughSocket(socket);
            } catch (IOException | RuntimeException | Error e) {
                socket.close();
                throw e;
            }
        } catch (IOException | UnsupportedOperationException e) {
            throw new RdmaException(
                    RdmaException.Reason.UNREACHABLE,
                    "cannot join the group " + group + " from " + source + ": " + e.getMessage(),
                    e);
        }
    }

    /** Destroying the id leaves the group. */
    private static final class ThroughId implements NativeObject {
        private final CmEventChannel channel;
        private long id;

        ThroughId(CmEventChannel channel) {
            this.channel = channel;
        }

        @Override
        public long handle() {
            return id;
        }

        @Override
        public void destroy() {
            if (id != 0) {
                channel.destroyId(id);
                id = 0;
            }
        }
    }

    private record ThroughSocket(DatagramChannel socket) implements NativeObject {
        @Override
        public long handle() {
            return 0;
        }

        @Override
        public void destroy() {
            try {
                socket.close();
            } catch (IOException e) {
                throw new RdmaException(RdmaException.Reason.OTHER, "cannot leave a multicast group", e);
            }
        }
    }
}

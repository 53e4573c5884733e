package io.verbs4j;

import io.verbs4j.internal.ledger.Origin;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.spi.Chain;
import io.verbs4j.model.Access;
import io.verbs4j.model.Gid;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;

/** Room for the 40 bytes that precede each received datagram, one for each slot of a receive queue. */
final class DatagramHeaders {
    static final int BYTES = 40;

    private static final int IPV6_SOURCE = 8;
    private static final int IPV4_HEADER = 20;
    private static final int IPV4_SOURCE = IPV4_HEADER + 12;

    private final RegisteredBuffer buffer;
    private final ByteBuffer bytes;

    /** The memory is the collector's, so completions that are delivered after the queue's close can still read it. */
    DatagramHeaders(ProtectionDomain domain, Resource owner, int depth) {
        bytes = ByteBuffer.allocateDirect(WorkQueue.slotsFor(depth) * BYTES);
        Set<Access> rights = ProtectionDomain.rights(Access.LOCAL_WRITE);
        buffer = domain.register("datagram headers", Memory.of(bytes), rights, new Origin(), owner)
                .buffer();
    }

    void stage(Chain chain, int request, int slot) {
        chain.segment(request, 0, buffer.address + (long) slot * BYTES, BYTES, buffer.localKey);
    }

    /** The bytes are a global route header, or for RoCE v2 over IPv4 end in an IPv4 header after 20 undefined ones. */
    Gid sender(int slot) {
        byte[] header = new byte[BYTES];
        bytes.get(slot * BYTES, header);
        boolean ipv4 = header[IPV4_HEADER] == 0x45 && ((header[0] & 0xf0) != 0x60 || hasIpv4Checksum(header));
        if (!ipv4) {
            return Gid.of(Arrays.copyOfRange(header, IPV6_SOURCE, IPV6_SOURCE + 16));
        }
        return Gid.of(ByteBuffer.allocate(16)
                .putInt(8, 0xffff)
                .put(12, header, IPV4_SOURCE, 4)
                .array());
    }

    private static boolean hasIpv4Checksum(byte[] header) {
        int sum = 0;
        for (int at = IPV4_HEADER; at < BYTES; at += 2) {
            sum += ByteBuffer.wrap(header).getChar(at);
        }
        return sum % 0xffff == 0;
    }
}

package io.verbs4j.internal.umad;

import static io.verbs4j.internal.umad.MadConstants.*;

import io.verbs4j.internal.umad.MadLayouts.SaPacket;
import io.verbs4j.model.Gid;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.SubnetManager;
import io.verbs4j.model.SubnetNode;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The questions that can be put to the administrator, and what its statuses mean for each. Thread-safe. */
public final class SaClient {
    private final MadPort port;
    private final SaExchange exchange;

    SaClient(MadPort port, Duration timeout) {
        this.port = port;
        exchange = new SaExchange(port, timeout);
    }

    public static SaClient open(@Nullable String device, int port, Duration timeout) {
        return new SaClient(new Libibumad(device, port), timeout);
    }

    public String device() {
        return port.device();
    }

    public int port() {
        return port.number();
    }

    public SubnetManager manager() throws InterruptedException {
        exchange.forgetPort();
        return SaRecords.manager(get(local -> SaRecords.managerRequest(local.managerLid()))
                .orElseThrow(() -> SaRecords.malformed("no record of its own manager")));
    }

    public Optional<SubnetNode> node(int lid) throws InterruptedException {
        checkLid(lid);
        return get(local -> SaRecords.nodeRequest(lid)).map(SaRecords::node);
    }

    public List<SubnetNode> nodes() throws InterruptedException {
        ByteBuffer answer = exchange.ask(local -> SaRecords.tableRequest(UMAD_SA_ATTR_NODE_REC));
        List<SubnetNode> nodes = new ArrayList<>();
        int size = recordSize(answer);
        // No subnet is empty, so a table that is empty or ends inside a record has been cut short.
        if (ownStatus(answer) == UMAD_SA_STATUS_NO_RESOURCES
                || !hasRecords(answer)
                || size == 0
                || answer.limit() == SaPacket.DATA
                || (answer.limit() - SaPacket.DATA) % size != 0) {
            nodes.addAll(walk().values());
        } else {
            for (int at = SaPacket.DATA; at < answer.limit(); at += size) {
                nodes.add(SaRecords.node(answer.slice(at, size)));
            }
        }
        nodes.sort(Comparator.comparingInt(SubnetNode::lid));
        return List.copyOf(nodes);
    }

    /** Asks for each LID in turn, which needs no long answer. A port can have several LIDs, hence the map by GUID. */
    private Map<Long, SubnetNode> walk() throws InterruptedException {
        Map<Long, SubnetNode> nodes = new LinkedHashMap<>();
        for (int lid = 1, highest = highestLid(); lid <= highest; lid++) {
            node(lid).ifPresent(node -> nodes.put(node.portGuid(), node));
        }
        return nodes;
    }

    /** Every switch forwards to every LID in use, so the first record of their table is enough. */
    private int highestLid() throws InterruptedException {
        ByteBuffer answer = exchange.ask(local -> SaRecords.tableRequest(UMAD_SA_ATTR_SWITCH_INFO_REC));
        boolean found = answer.getChar(SaPacket.MAD_HDR__STATUS) == 0
                && recordSize(answer) > 0
                && answer.limit() > SaPacket.DATA;
        int highest = found ? SaRecords.highestLid(data(answer)) : 0;
        return highest == 0 ? IB_LID_UCAST_END_HO : Math.min(highest, IB_LID_UCAST_END_HO);
    }

    public PathRecord pathTo(int lid) throws InterruptedException {
        checkLid(lid);
        return path(local -> SaRecords.pathRequest(local.lid(), lid), "LID " + lid);
    }

    public PathRecord pathTo(Gid gid) throws InterruptedException {
        if (gid.equals(Gid.NONE)) {
            throw new IllegalArgumentException("a path needs a GID to lead to, not Gid.NONE");
        }
        return path(local -> SaRecords.pathRequest(local.gid(), gid), "GID " + gid);
    }

    private PathRecord path(Function<LocalPort, ByteBuffer> request, String destination) throws InterruptedException {
        exchange.forgetPort(); // A new manager may have given the port another LID.
        return SaRecords.path(get(request)
                .orElseThrow(() -> new RdmaException(
                        Reason.UNREACHABLE,
                        "the subnet administrator has no path from " + port + " to " + destination
                                + ". Check that the port exists, is active and shares a partition with this one")));
    }

    private static void checkLid(int lid) {
        if (lid < 1 || lid > IB_LID_UCAST_END_HO) {
            throw new IllegalArgumentException("a port's LID is from 1 to " + IB_LID_UCAST_END_HO + ", not " + lid);
        }
    }

    private Optional<ByteBuffer> get(Function<LocalPort, ByteBuffer> request) throws InterruptedException {
        ByteBuffer answer = exchange.ask(request);
        return hasRecords(answer) ? Optional.of(data(answer)) : Optional.empty();
    }

    private static ByteBuffer data(ByteBuffer answer) {
        return answer.slice(SaPacket.DATA, answer.limit() - SaPacket.DATA);
    }

    private static int recordSize(ByteBuffer answer) {
        return answer.getChar(SaPacket.ATTR_OFFSET) * Long.BYTES;
    }

    private static int ownStatus(ByteBuffer answer) {
        return answer.getChar(SaPacket.MAD_HDR__STATUS) >> 8;
    }

    /** Returns false if nothing matched, and throws if the administrator refused. */
    private boolean hasRecords(ByteBuffer answer) {
        int status = answer.getChar(SaPacket.MAD_HDR__STATUS);
        return switch (ownStatus(answer)) {
            case UMAD_SA_STATUS_NO_RECORDS, UMAD_SA_STATUS_INVALID_GID -> false;
            case UMAD_SA_STATUS_NO_RESOURCES ->
                throw refusal(Reason.OUT_OF_RESOURCES, "it lacks the resources", status);
            case UMAD_SA_STATUS_REQ_DENIED -> throw refusal(Reason.PERMISSION_DENIED, "its policy forbids it", status);
            default -> {
                if ((status & UMAD_STATUS_REDIRECT) != 0) {
                    throw refusal(
                            Reason.UNSUPPORTED, "it redirects to another port, and verbs4j cannot follow", status);
                }
                if ((status & UMAD_STATUS_INVALID_FIELD_MASK) != 0) {
                    throw refusal(Reason.UNSUPPORTED, "it does not know such requests", status);
                }
                if (status != 0) {
                    throw refusal(Reason.OTHER, "the subnet manager's log may say why", status);
                }
                yield true;
            }
        };
    }

    private RdmaException refusal(Reason reason, String cause, int status) {
        return new RdmaException(
                reason,
                "the subnet administrator of " + port + " refused a request with status 0x"
                        + Integer.toHexString(status) + ": " + cause);
    }

    /** Throws if a query would begin after the close. One that a close cuts short ends in another way. */
    public void checkOpen() {
        exchange.checkOpen();
    }

    public void close() {
        exchange.close();
    }
}

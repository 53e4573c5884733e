package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import io.verbs4j.internal.ibverbs.CmEventChannel.Event;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.model.ConnectionRejectedException;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;

/** Says why a handshake failed. An event's status is a reject reason of InfiniBand, or on iWARP a negative errno. */
final class CmFailures {
    private static final int NO_LISTENER = 8;
    private static final int BY_APPLICATION = 28;

    private CmFailures() {}

    /** Says whether a REJECTED event comes from the peer's listener, rather than from its kernel. */
    static boolean isRejection(Event event, Driver driver) {
        if (event.status() >= 0) {
            return event.status() == BY_APPLICATION;
        }
        int rejection = driver.rejectsWithReset() ? Errno.ECONNRESET : Errno.ECONNREFUSED;
        return -event.status() == rejection || event.privateData().length > 0;
    }

    /** Explains a REJECTED event that is no rejection by a listener. */
    static RdmaException refused(Event event, String subject) {
        if (event.status() < 0 || event.status() == NO_LISTENER) {
            return nothingListens(subject);
        }
        String start = "the connection with " + subject + " was refused: ";
        String code = " (InfiniBand reject reason " + event.status() + ")";
        String passing =
                switch (event.status()) {
                    case 1, 2, 3 -> "the peer is out of resources";
                    case 4 -> "the peer gave up";
                    case 6 -> "the peer no longer knows the request";
                    case 10 -> "the peer still has an old connection with this queue pair";
                    default -> "";
                };
        if (!passing.isEmpty()) {
            return new RdmaException(Reason.REFUSED, start + passing + code);
        }
        String term =
                switch (event.status()) {
                    case 9 -> "the transport type";
                    case 12 -> "the GID";
                    case 13 -> "the LID";
                    case 14 -> "the service level";
                    case 15 -> "the traffic class";
                    case 26 -> "the MTU";
                    case 27 -> "the read depth";
                    default -> "the terms";
                };
        return new ConnectionRejectedException(
                ConnectionRejectedException.Kind.TERMS,
                start + "the peer's connection manager does not accept " + term + code,
                new byte[0]);
    }

    static RdmaException nothingListens(String subject) {
        return new RdmaException(
                Reason.REFUSED, "the connection with " + subject + " was refused: nothing is listening there");
    }

    static RdmaException otherRoute(String subject, int port, String route, String otherFix) {
        return new RdmaException(
                Reason.UNREACHABLE,
                "cannot reach " + subject + " port " + port + ": the route leads through " + route
                        + ". Use that device and port" + otherFix);
    }

    /** Explains an event that reports no route or no answer. */
    static RdmaException unreachable(Event event, String subject, boolean iwarp) {
        int errno = Math.max(0, -event.status());
        if (iwarp && event.type() == RDMA_CM_EVENT_UNREACHABLE && errno == Errno.ETIMEDOUT) {
            return new RdmaException(
                    Reason.TIMED_OUT,
                    "the driver gave up waiting for " + subject + ". Check that the peer is up and answers requests");
        }
        String step =
                switch (event.type()) {
                    case RDMA_CM_EVENT_ADDR_ERROR -> "rdma_resolve_addr";
                    case RDMA_CM_EVENT_ROUTE_ERROR -> "rdma_resolve_route";
                    default -> "the handshake";
                };
        return new RdmaException(
                Reason.UNREACHABLE,
                Errno.message(step, subject, errno)
                        + ". There is no RDMA route to that address, or the peer does not answer");
    }
}

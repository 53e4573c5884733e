package io.verbs4j.cli.live;

import java.util.List;
import java.util.Optional;

/** The counters that should stand still, and what it means when they rise. */
final class Troubles {
    private static final String TABLE = """
            symbol_error port_rcv_errors local_link_integrity_errors port_rcv_remote_physical_errors rx_icrc_encapsulated: packets arrive damaged; check the cable and the transceivers
            link_downed link_error_recovery: the link went down or had to retrain; check the cable and the switch port
            port_xmit_discards excessive_buffer_overrun_errors VL15_dropped: the port dropped packets; it is congested, down, or has another MTU than its neighbour
            port_xmit_wait: the port had data and no credit to send it; the fabric or the receiver is congested
            port_xmit_constraint_errors port_rcv_constraint_errors port_rcv_switch_relay_errors: packets had a P_Key or an address that is not allowed here
            rcvd_rnr_err rnr_nak_retry_err: a peer had no receive posted, so sends from here waited and were retried
            send_rnr_err out_of_buffer: a message came while no receive was posted here; post receives sooner, or more of them
            retry_rnr_exceeded_err: a send gave up on a peer that posted no receive, and its queue pair failed
            completer_retry_err local_ack_timeout_err roce_adp_retrans: requests were sent again; packets are lost, or the peer is slow or gone
            retry_exceeded_err req_transport_retries_exceeded: a peer never answered, and the queue pair failed
            out_of_seq_request rcvd_seq_err out_of_sequence packet_seq_err implied_nak_seq_err: packets were lost or reordered; on RoCE, check PFC and ECN
            duplicate_request: a peer sent a request again, since an acknowledgement was lost or late
            np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled: switches signal congestion, and senders slow down
            req_remote_access_errors resp_remote_access_errors req_remote_invalid_request: a request had a wrong key, range or right
            resp_local_length_error: a message was longer than its receive
            send_err: the host's network stack refused a packet; check the route and the interface
            req_cqe_error resp_cqe_error failed_requests send_failures: requests failed; the program's callbacks have the cause
            """;

    private Troubles() {}

    static Optional<String> meaning(String counter) {
        return TABLE.lines()
                .map(line -> line.split(": ", 2))
                .filter(entry -> List.of(entry[0].split(" ", -1)).contains(counter))
                .map(entry -> entry[1])
                .findFirst();
    }
}

package io.verbs4j.cli.command;

import java.util.List;
import java.util.Optional;
import picocli.CommandLine.UnmatchedArgumentException;

/** The flags of perftest that {@code pingpong} and {@code bw} do not take, each with the reason. */
public final class PerftestFlags {
    private static final String TABLE = """
            -q --qp -b --bidirectional -Q --cq-mod --report_gbits: it is for bandwidth tests; use `bw`
            -A --atomic_type: the atomic tests always fetch and add
            -C --report-cycles: a JVM has no cycle counter, so times are in microseconds
            -H --report-histogram -U --report-unsorted: single samples are not kept; --json and --report have the percentiles
            -f --margin --perform_warm_up: the traffic before the measurement is set with --warm-up
            -N --noPeak: no peak is computed in any case
            -L --hop_limit --dlid --force-link --pkey_index: the path comes from the port and the peer
            -T --tos: use --tclass, which also applies with -R
            --retry_count: the tests keep the library's retry count; -u sets the time between retries
            -W --report-counters: use `verbs4j counters --watch 1` beside the test
            -z --com_rdma_cm: the ends meet over TCP; -R connects the queue pairs by address
            --dont_xchg_versions: the ends always compare versions
            --ipv6 --ipv6-addr: HOST may be an IPv6 address, and -x chooses the GID
            --source_ip --bind_source_ip: use --bind
            --out_json --out_json_file --output: use --json, --csv or --report
            -w --limit_bw -y --limit_msgrate: save the run with --json, and use `verbs4j compare --fail-over`
            --burst_size --rate_limit --rate_limit_type --rate_units --typical_pkt_size --latency_gap: traffic is not paced
            -g --mcg -M --MGID: the tests have no multicast
            -O --dualport --report-per-port: a test uses one port; run one for each with -i
            --report-both: -b gives the sum of both ways
            --reversed: the client always posts; swap the two hosts
            -X --vector: the tests use completion vector 0
            --use-srq --recv_post_list --inline_recv: each queue pair has its own receives, posted as they are used
            --mmap --mmap-offset --odp --use_hugepages --mr_per_qp --disable_pcie_relaxed: the buffer is one region of ordinary pages
            --use_cuda --use_cuda_bus_id --use_cuda_dmabuf --use_rocm --use_neuron --use_hl: the tests use no GPU memory
            --use_old_post_send: the tests post with ibv_post_send in any case
            --wait_destroy: everything is released as soon as the test ends
            --write_with_imm: the tests write without immediate data
            --log_dci_streams --log_active_dci_streams --aes_xts --aes_block_size --encrypt_on_tx --sig_before: it needs a vendor's library
            -B -E -J -j -K -k -Z -P -v --source_mac --dest_mac --dest_ip --client --server: it is for raw Ethernet, which verbs4j lacks
            """;

    private PerftestFlags() {}

    /** Returns the message for the first of perftest's flags among the arguments that a command did not take. */
    public static Optional<String> refusal(UnmatchedArgumentException mistake) {
        if (!(mistake.getCommandLine().getCommand() instanceof TestCommand)) {
            return Optional.empty();
        }
        return mistake.getUnmatched().stream()
                .map(word -> word.replaceFirst("(?s)^(--[^=]*|-.).*", "$1"))
                .flatMap(flag -> TABLE.lines()
                        .map(line -> line.split(": ", 2))
                        .filter(entry -> List.of(entry[0].split(" ", -1)).contains(flag))
                        .map(entry -> "perftest's " + flag + " is not taken here: " + entry[1]))
                .findFirst();
    }
}

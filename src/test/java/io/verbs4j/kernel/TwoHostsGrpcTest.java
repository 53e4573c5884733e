package io.verbs4j.kernel;

import io.verbs4j.support.OtherHost;
import io.verbs4j.support.OtherHost.Job;
import io.verbs4j.support.OtherHost.Kind;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** gRPC between two kernels. This runs on host A. */
@Tag("kernel")
@Tag("two-hosts")
final class TwoHostsGrpcTest {
    private static final String EXAMPLE = "io.verbs4j.examples.frameworks.GrpcEcho";
    private static final int PORT = 19511;

    /** The client throws if an echo differs, and the server ends only once it has had every call. */
    @Test
    void callsAreEchoed() throws Exception {
        String where = OtherHost.ADDRESS + " " + PORT;
        Job server = OtherHost.start(Kind.MAIN, EXAMPLE + " serve " + where);
        OtherHost.awaitListener(PORT);
        OtherHost.runMain(EXAMPLE + " call " + where);
        server.output();
    }
}

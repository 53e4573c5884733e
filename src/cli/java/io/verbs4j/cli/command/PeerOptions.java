package io.verbs4j.cli.command;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.model.DeviceInfo;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The options that say who the other end of a test is, as a mixin. */
final class PeerOptions {
    @Parameters(
            arity = "0..1",
            paramLabel = "HOST",
            description = "The server. With neither HOST nor --listen, the test starts its own peer on this host.")
    @Nullable
    String host;

    @Option(names = "--listen", description = "Be the server for one run. The client chooses the test.")
    boolean listen;

    @Option(names = "--forever", description = "With --listen: serve one run after another, whatever a client does.")
    boolean forever;

    @Option(
            names = "--bind",
            paramLabel = "ADDRESS",
            description = "The local address. Default: any, but loopback for a server on the software device.")
    @Nullable
    String bind;

    @Option(
            names = {"-p", "--port"},
            paramLabel = "N",
            description = "The server's TCP port. Default: 18515.")
    int port = 18515;

    @Option(
            names = "--peer",
            paramLabel = "TOOL",
            description = "The other end is a stock C tool: perftest, or for pingpong also rc-pingpong.")
    @Nullable
    String tool;

    @Option(names = "--in-process", description = "The local peers are threads rather than processes.")
    boolean inProcess;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            converter = Seconds.class,
            description = "How long the peer may be silent. Default: 10.")
    Duration timeout = Duration.ofSeconds(10);

    /** Set by {@code pingpong --mesh}. */
    @Nullable
    String meshRoot;

    boolean isLocal() {
        return host == null && !listen && meshRoot == null;
    }

    void check(List<String> tools) {
        int least = listen ? 0 : 1;
        refuse(host != null && listen, "give either HOST or --listen");
        refuse(forever && !listen, "--forever needs --listen");
        refuse(
                forever && tool != null,
                "a stock tool does not say which test it runs, so --peer serves once; leave out --forever");
        refuse(host != null && host.isBlank(), "HOST is empty");
        refuse(port < least || port > 65535, "--port must be from " + least + " to 65535, not " + port);
        refuse(timeout.toSeconds() < 1, "--timeout must be at least 1 second");
        refuse(inProcess && !isLocal(), "--in-process takes neither HOST nor --listen");
        refuse(
                tool != null && !tools.contains(tool),
                "--peer must be " + String.join(" or ", tools) + " here, not \"" + tool + "\"");
        refuse(tool != null && isLocal(), "--peer needs HOST or --listen");
    }

    static void refuse(boolean wrong, String message) {
        if (wrong) {
            throw CommandFailure.usage(message);
        }
    }

    /** The software device reaches no other host, so by default no other host can reach its server. */
    ControlAddress control(DeviceInfo device) {
        return new ControlAddress(
                host, bind == null && listen && device.isSoftware() ? "127.0.0.1" : bind, port, timeout);
    }
}

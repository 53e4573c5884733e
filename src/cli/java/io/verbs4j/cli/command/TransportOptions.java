package io.verbs4j.cli.command;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.measure.Settings;
import io.verbs4j.cli.measure.Transport;
import io.verbs4j.model.QueuePairType;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** perftest's options for the queue pairs, as a mixin. */
final class TransportOptions {
    @Option(
            names = {"-c", "--connection"},
            paramLabel = "TYPE",
            description = "RC (the default), UC or UD.")
    private String type = "RC";

    @Option(
            names = {"-S", "--sl"},
            paramLabel = "N",
            description = "The service level. Default: 0.")
    private @Nullable Integer serviceLevel;

    @Option(
            names = "--tclass",
            paramLabel = "N",
            description = "The traffic class, whose upper six bits are RoCE's DSCP. Default: 0.")
    private @Nullable Integer trafficClass;

    @Option(
            names = {"-u", "--qp-timeout"},
            paramLabel = "N",
            description = "Wait 4 us times 2^N for an acknowledgement. Default: 14.")
    private @Nullable Integer ackTimeout;

    @Option(
            names = {"-o", "--outs"},
            paramLabel = "N",
            description = "Reads and atomics under way at once. Default: up to 16.")
    private @Nullable Integer readDepth;

    Transport transport() {
        return new Transport(
                Stream.of(QueuePairType.RC, QueuePairType.UC, QueuePairType.UD)
                        .filter(each -> each.name().equalsIgnoreCase(type))
                        .findFirst()
                        .orElseThrow(() -> CommandFailure.usage("-c must be RC, UC or UD, not \"" + type
                                + "\": verbs4j has no other type of queue pair")),
                given("--sl", serviceLevel),
                given("--tclass", trafficClass),
                given("--qp-timeout", ackTimeout),
                given("--outs", readDepth));
    }

    private static int given(String option, @Nullable Integer value) {
        return (int) TestOptions.given(option, value, Settings.AUTOMATIC);
    }
}

package io.verbs4j.cli;

import io.verbs4j.cli.command.BandwidthCommand;
import io.verbs4j.cli.command.DevicesCommand;
import io.verbs4j.cli.command.DoctorCommand;
import io.verbs4j.cli.command.FabricCommand;
import io.verbs4j.cli.command.PerftestFlags;
import io.verbs4j.cli.command.PingPongCommand;
import io.verbs4j.cli.command.WithSoftCommand;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Host;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Version;
import io.verbs4j.cli.compare.CompareCommand;
import io.verbs4j.cli.leak.LeakCommand;
import io.verbs4j.cli.live.CountersCommand;
import io.verbs4j.cli.live.PinsCommand;
import io.verbs4j.cli.selftest.SelfTestCommand;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.util.Objects;
import java.util.Optional;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The command line. It exits with 0 when done, 1 when the run failed and 2 on bad usage. */
@Command(
        name = "verbs4j",
        description = "Measures and checks RDMA from Java.",
        mixinStandardHelpOptions = true,
        versionProvider = Version.class,
        scope = ScopeType.INHERIT,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpAutoWidth = true,
        subcommands = {
            DevicesCommand.class,
            PingPongCommand.class,
            BandwidthCommand.class,
            CompareCommand.class,
            CountersCommand.class,
            PinsCommand.class,
            LeakCommand.class,
            SelfTestCommand.class,
            DoctorCommand.class,
            FabricCommand.class,
            WithSoftCommand.class,
            AutoComplete.GenerateCompletion.class,
            CommandLine.HelpCommand.class
        })
public final class Main {
    @Option(names = "--debug", scope = ScopeType.INHERIT, description = "Show a failure's stack trace.")
    private boolean debug;

    private Main() {}

    public static void main(String[] arguments) {
        // Starting JMX would take a core in the middle of a measurement.
        System.getProperties().putIfAbsent("verbs4j.monitor", "false");
        int status = run(writer(System.out), writer(System.err), arguments);
        if (status == 0 && outputWasLost()) {
            System.err.println("verbs4j: " + Output.CANNOT_WRITE);
            status = CommandFailure.FAILED;
        }
        System.exit(status);
    }

    /**
     * A file that took no more has lost results. A pipe or a socket that took no more had a reader who saw enough. Only Linux
     * says which of them stdout is, so elsewhere it counts as a file.
     */
    private static boolean outputWasLost() {
        return System.out.checkError()
                && Host.descriptor(1).map(target -> target.startsWith("/")).orElse(true);
    }

    private static PrintWriter writer(PrintStream stream) {
        return new PrintWriter(stream, true, Charset.defaultCharset());
    }

    /** Runs a command in this JVM, and returns its exit status. */
    public static int run(PrintWriter out, PrintWriter err, String... arguments) {
        Main main = new Main();
        CommandLine line = new CommandLine(main)
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setParameterExceptionHandler((mistake, ignored) -> badUsage(mistake, err))
                .setExecutionExceptionHandler((failure, command, parsed) -> main.failed(failure, err));
        // The options after the program's name are the program's.
        Objects.requireNonNull(line.getSubcommands().get("with-soft")).setStopAtPositional(true);
        try {
            if (arguments.length == 0) {
                line.usage(err);
                return CommandFailure.BAD_USAGE;
            }
            return line.execute(arguments);
        } catch (OutOfMemoryError | LinkageError e) {
            return main.failed(e, err);
        } finally {
            out.flush();
            err.flush();
        }
    }

    private static int badUsage(ParameterException mistake, PrintWriter err) {
        Optional<String> refusal = mistake instanceof UnmatchedArgumentException unmatched
                ? PerftestFlags.refusal(unmatched)
                : Optional.empty();
        err.println("verbs4j: " + refusal.orElse(mistake.getMessage()));
        if (refusal.isPresent() || !UnmatchedArgumentException.printSuggestions(mistake, err)) {
            err.println("See `" + mistake.getCommandLine().getCommandSpec().qualifiedName() + " --help`.");
        }
        return CommandFailure.BAD_USAGE;
    }

    private int failed(Throwable failure, PrintWriter err) {
        err.println("verbs4j: " + CommandFailure.describe(failure));
        if (debug) {
            failure.printStackTrace(err);
        }
        return failure instanceof CommandFailure known ? known.status() : CommandFailure.FAILED;
    }
}

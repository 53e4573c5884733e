package io.verbs4j.benchmarks;

import java.util.Locale;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The program behind {@code benchmarks/run}. */
@Command(
        name = "benchmarks/run",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        subcommands = {HotPath.class, Messages.class, VersusC.class})
public final class Run {
    private Run() {}

    public static void main(String[] arguments) {
        Locale.setDefault(Locale.ROOT);
        System.exit(new CommandLine(new Run())
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    command.getErr().println("benchmarks/run: " + failure.getMessage());
                    return 1;
                })
                .execute(arguments));
    }
}

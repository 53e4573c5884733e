package io.verbs4j.cli.command;

import io.verbs4j.Rdma;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.testing.SoftwareDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code verbs4j with-soft}. Its exit status is the program's. */
@Command(name = "with-soft", description = "Runs an unmodified C verbs program on the software device.")
public final class WithSoftCommand implements Callable<Integer> {
    @Parameters(arity = "1..*", paramLabel = "COMMAND", description = "The program and its arguments.")
    private List<String> command = List.of();

    @Override
    public Integer call() throws IOException, InterruptedException {
        // The loader only warns of a library that it cannot preload, so find out here whether this one loads.
        Rdma.open("soft0").close();
        Path folder = Path.of(System.getProperty("verbs4j.tmpdir", System.getProperty("java.io.tmpdir")))
                .toAbsolutePath();
        if (folder.toString().matches("(?s).*[\\s:].*")) {
            throw new CommandFailure("LD_PRELOAD cannot name a file in \"" + folder
                    + "\"; set -Dverbs4j.tmpdir to a folder without spaces and colons");
        }
        // Only its owner can enter a temporary folder of the JDK's, so nobody can swap the library.
        Path own = Files.createTempDirectory(folder, "verbs4j");
        own.toFile().deleteOnExit();
        Path library = own.resolve("libsoftverbs.so");
        library.toFile().deleteOnExit();
        SoftwareDevice.writeLibrary(library);
        ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
        builder.environment().merge("LD_PRELOAD", library.toString(), (theirs, ours) -> ours + ":" + theirs);
        Process process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
        return process.waitFor();
    }
}

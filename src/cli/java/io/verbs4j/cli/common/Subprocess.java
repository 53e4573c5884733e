package io.verbs4j.cli.common;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Starts a main class of this jar in a JVM of its own. */
public final class Subprocess {
    /** Properties and tuning are passed on. Agents, ports and files cannot be shared by two processes. */
    private static final Pattern INHERITED = Pattern.compile(
            "-D(?!com\\.sun\\.management).*|-Xm[sxn].*|-Xint|-XX:[+-]Use\\w+|-XX:TieredStopAtLevel=.*|-XX:[+-]Unlock\\w+");

    private Subprocess() {}

    /** Prepares the child, with this JVM's Java, class path, properties and environment. */
    public static ProcessBuilder of(List<String> jvmOptions, Class<?> main, List<String> arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.add("--enable-native-access=ALL-UNNAMED");
        command.addAll(jvmOptions);
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(INHERITED.asMatchPredicate())
                .forEach(command::add);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        command.addAll(arguments);
        return new ProcessBuilder(command);
    }

    /** For the child: exits when its stdin ends, which it does when the parent goes, even by {@code kill -9}. */
    public static void exitWithParent() {
        Threads.start("parent", () -> {
            try {
                System.in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                // A broken pipe says the same as its end.
            }
            System.exit(CommandFailure.FAILED);
        });
    }
}

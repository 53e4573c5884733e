package io.verbs4j.cli.common;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.internal.base.Threads;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Starts a main class of this jar in a JVM of its own. */
public final class Subprocess {
    /** Tuning is passed on. Agents, ports and files cannot be shared by two processes. */
    private static final Pattern TUNING =
            Pattern.compile("-Xm[sxn]\\w+|-Xint|-XX:[+-](Use|Unlock)\\w+|-XX:TieredStopAtLevel=\\d");

    /** Properties can hold secrets, so they travel here: every user of the host can read a process's arguments. */
    private static final String PROPERTIES_VARIABLE = "VERBS4J_CHILD_PROPERTIES";

    private Subprocess() {}

    /** Prepares the child, with this JVM's Java, class path, properties and environment. */
    public static ProcessBuilder of(List<String> jvmOptions, Class<?> main, List<String> arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.add("--enable-native-access=ALL-UNNAMED");
        command.addAll(jvmOptions);
        List<String> options = ManagementFactory.getRuntimeMXBean().getInputArguments();
        options.stream().filter(TUNING.asMatchPredicate()).forEach(command::add);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        command.addAll(arguments);

        JsonObject properties = new JsonObject();
        for (String option : options) {
            if (option.startsWith("-D") && !option.startsWith("-Dcom.sun.management")) {
                String[] parts = option.substring(2).split("=", 2);
                properties.addProperty(parts[0], parts.length == 2 ? parts[1] : "");
            }
        }
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().put(PROPERTIES_VARIABLE, properties.toString());
        return builder;
    }

    /** For the child, before anything else: sets the system properties that its parent was started with. */
    public static void adoptProperties() {
        JsonParser.parseString(System.getenv().getOrDefault(PROPERTIES_VARIABLE, "{}"))
                .getAsJsonObject()
                .asMap()
                .forEach((name, value) -> System.setProperty(name, value.getAsString()));
    }

    /** For the child: exits when its stdin ends, which it does when the parent goes, even by {@code kill -9}. */
    public static void exitWithParent() {
        Runnable watch = () -> {
            try {
                System.in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                // A broken pipe says the same as its end.
            }
            System.exit(CommandFailure.FAILED);
        };
        Threads.daemon(watch, "verbs4j-cli-parent").start();
    }
}

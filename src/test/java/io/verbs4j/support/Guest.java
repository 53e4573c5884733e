package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The commands of a test guest, for tests tagged {@code kernel}. */
public final class Guest {
    private static final Pattern COUNT = Pattern.compile(" ([a-z_]+) (\\d+)");

    private Guest() {}

    /** Starts a command in the background. */
    public static ChildJvm start(String... command) throws IOException {
        return new ChildJvm(List.of(command), Map.of());
    }

    /** Runs a command that must succeed, and returns what it printed. */
    public static String run(String... command) throws IOException, InterruptedException {
        try (ChildJvm child = start(command)) {
            ChildJvm.Result result = child.finish();
            assertThat(result.status())
                    .as("%s:%n%s%s", String.join(" ", command), result.out(), result.err())
                    .isZero();
            return result.out();
        }
    }

    /** Returns the kernel's own count of a device's objects, by kind: pd, cq, qp, cm_id, mr, ctx and srq. */
    public static Map<String, Integer> resources(String device) throws IOException, InterruptedException {
        Map<String, Integer> counts = new TreeMap<>();
        Matcher matcher = COUNT.matcher(run("rdma", "resource", "show", device));
        while (matcher.find()) {
            counts.put(matcher.group(1), Integer.valueOf(matcher.group(2)));
        }
        assertThat(counts).containsKeys("pd", "cq", "qp", "mr");
        return counts;
    }

    /** Returns a number from this process's status, such as VmPin in KiB. */
    public static long status(String field) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(field + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }
}

package io.verbs4j.cli.leak;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceOptions;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Sizes;
import io.verbs4j.cli.common.Subprocess;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code verbs4j leak}. */
@Command(name = "leak", description = "Leaks pinned memory in a child JVM, and shows who leaked and what was released.")
public final class LeakCommand implements Callable<Integer> {
    private static final int MOST_REGIONS = 100_000;
    private static final long DEADLINE_MINUTES = 5;

    @Option(
            names = {"-d", "--device"},
            paramLabel = "NAME",
            description = DeviceOptions.DEVICE_HELP)
    private @Nullable String device;

    @Option(names = "--regions", paramLabel = "N", description = "How many regions leak. Default: 33.")
    private int regions = 33;

    @Option(
            names = {"-s", "--size"},
            paramLabel = "BYTES",
            converter = Sizes.class,
            description = "The size of each. Default: 4K.")
    private long size = 4096;

    @Option(
            names = "--exit",
            paramLabel = "MODE",
            description = "How the child ends: ${COMPLETION-CANDIDATES}. Default: return.")
    private Ending ending = Ending.RETURN;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (regions < 1 || regions > MOST_REGIONS) {
            throw CommandFailure.usage("--regions must be from 1 to " + MOST_REGIONS + ", not " + regions);
        }
        if (size < 1) {
            throw CommandFailure.usage("--size must be at least 1");
        }
        String name = device != null ? device : DeviceOptions.defaultName(output);
        List<String> arguments = List.of(name, Integer.toString(regions), Long.toString(size), ending.name());
        Process child = Subprocess.of(List.of(), Leaker.class, arguments)
                .redirectErrorStream(true)
                .start();
        JsonObject result = new JsonObject();
        result.addProperty("device", name);
        result.addProperty("exit", ending.toString());
        List<String> said = new ArrayList<>();
        try {
            CompletableFuture.delayedExecutor(DEADLINE_MINUTES, TimeUnit.MINUTES)
                    .execute(child::destroyForcibly);
            follow(child, result, said);
            child.waitFor();
        } finally {
            child.destroyForcibly();
        }
        if (!result.has("leaked_bytes")) {
            throw new CommandFailure(
                    result.has("failure")
                            ? result.get("failure").getAsString()
                            : "the child JVM ended early, with status " + child.exitValue() + ": "
                                    + String.join(" ", said));
        }
        long leaked = result.get("leaked_bytes").getAsLong();
        JsonElement left = result.remove("left_bytes");
        result.addProperty("released_by_library_bytes", left == null ? 0 : leaked - left.getAsLong());
        output.json(result);
        print(result, said);
        return 0;
    }

    private void follow(Process child, JsonObject result, List<String> said) throws IOException {
        try (BufferedReader lines = child.inputReader()) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                if (!line.startsWith(Leaker.MARK)) {
                    said.add(line);
                    continue;
                }
                JsonObject news = JsonParser.parseString(line.substring(Leaker.MARK.length()))
                        .getAsJsonObject();
                news.asMap().forEach(result::add);
                // Through the handle, since Process.destroy would also close the streams.
                if (news.has("sites") && ending == Ending.SIGTERM) {
                    child.toHandle().destroy();
                } else if (news.has("sites") && ending == Ending.KILL) {
                    child.toHandle().destroyForcibly();
                }
            }
        }
    }

    private void print(JsonObject result, List<String> said) {
        output.text("A child JVM on " + result.get("device").getAsString() + " leaked " + result.get("leaked_bytes")
                + " bytes in " + result.get("leaked_regions") + " regions, and ended by " + ending + ".");
        for (JsonElement each : result.getAsJsonArray("sites")) {
            JsonObject site = each.getAsJsonObject();
            output.text(
                    "  " + site.get("bytes") + " bytes at " + site.get("site").getAsString());
        }
        long kernel = result.get("kernel_pinned_bytes").getAsLong();
        output.text("The kernel counted " + kernel + " pinned bytes"
                + (kernel == 0 ? " (the software device counts pages, but locks none)." : "."));
        long released = result.get("released_by_library_bytes").getAsLong();
        output.text("The library released " + released + " bytes at exit"
                + (released == 0 ? ": its hook did not run, so the kernel released them with the process." : "."));
        if (!said.isEmpty()) {
            output.text("The child printed:");
            said.forEach(line -> output.text("  " + line));
        }
    }
}

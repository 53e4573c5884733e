package io.verbs4j.cli.report;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.verbs4j.cli.common.Host;
import io.verbs4j.cli.common.Version;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.PortInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The record of one run, as the JSON that its page embeds and is drawn from. */
public final class Report {
    /** Raised only when a field goes away or changes its meaning. */
    public static final int VERSION = 1;

    private Report() {}

    /**
     * Returns the page.
     *
     * @param results the rows, as {@code --json} prints them
     * @param failure why the run ended early, if it did
     */
    public static String page(
            String command,
            DeviceInfo device,
            Map<String, ?> settings,
            List<JsonObject> results,
            @Nullable String failure) {
        JsonObject report = start(command);
        if (failure != null) {
            report.addProperty("failure", failure);
        }
        report.add("host", host());
        report.add("device", device(device));
        report.add("settings", Page.JSON.toJsonTree(settings));
        JsonArray rows = new JsonArray();
        results.forEach(rows::add);
        report.add("results", rows);
        return Page.render(report);
    }

    /** Returns the page of a comparison, whose rows are those of {@code compare --json}. */
    public static String comparison(String oldFile, String newFile, List<JsonObject> changes, List<String> notes) {
        JsonObject report = start("compare");
        report.addProperty("old", oldFile);
        report.addProperty("new", newFile);
        report.add("notes", Page.JSON.toJsonTree(notes));
        report.add("changes", Page.JSON.toJsonTree(changes));
        return Page.renderComparison(report);
    }

    private static JsonObject start(String command) {
        JsonObject report = new JsonObject();
        report.addProperty("format", "verbs4j-report");
        report.addProperty("version", VERSION);
        report.addProperty("command", command);
        report.addProperty(
                "created", Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
        return report;
    }

    private static JsonObject host() {
        JsonObject host = new JsonObject();
        host.addProperty("name", Host.name());
        host.addProperty("system", properties("os.name", "os.version", "os.arch"));
        firstLine("/proc/cpuinfo", "model name")
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .ifPresent(model -> host.addProperty("processor", model));
        host.addProperty("cores", Runtime.getRuntime().availableProcessors());
        host.addProperty("java", properties("java.vm.name", "java.version"));
        host.addProperty("verbs4j", Version.number());
        return host;
    }

    private static String properties(String... names) {
        return Stream.of(names).map(System::getProperty).collect(Collectors.joining(" "));
    }

    private static Optional<String> firstLine(String file, String start) {
        try {
            return Files.readAllLines(Path.of(file)).stream()
                    .filter(line -> line.startsWith(start))
                    .findFirst();
        } catch (IOException notLinux) {
            return Optional.empty();
        }
    }

    private static JsonObject device(DeviceInfo info) {
        JsonObject device = new JsonObject();
        device.addProperty("name", info.name());
        device.addProperty("provider", info.provider());
        device.addProperty("software", info.isSoftware());
        device.addProperty("guid", String.format(Locale.ROOT, "%016x", info.guid()));
        device.addProperty("firmware", info.firmware());
        device.addProperty("ports", info.ports().stream().map(Report::port).collect(Collectors.joining("; ")));
        return device;
    }

    private static String port(PortInfo port) {
        return port.number() + ": " + (port.linkLayer() == PortInfo.LinkLayer.ETHERNET ? "Ethernet" : "InfiniBand")
                + ", " + port.state().name().toLowerCase(Locale.ROOT) + ", MTU " + port.mtu();
    }
}

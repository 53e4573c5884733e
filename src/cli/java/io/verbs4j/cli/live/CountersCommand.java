package io.verbs4j.cli.live;

import com.google.gson.JsonObject;
import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceOptions;
import io.verbs4j.cli.common.Output;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.PortInfo;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.management.Attribute;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.ObjectName;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code verbs4j counters}. */
@Command(
        name = "counters",
        description = "Shows the counters of ports and drivers, and explains those that mean trouble.")
public final class CountersCommand implements Callable<Integer> {
    /** The name of an attribute of the library's bean of counters. */
    private static final Pattern ATTRIBUTE = Pattern.compile("(.+)\\.(port|qp|shared)([0-9]*)\\.([^.]+)");

    /** One counter, of a port, a queue pair or a device's shared receive queues. */
    private record Key(String device, String kind, int number, String name) {
        String owner() {
            return device
                    + switch (kind) {
                        case "port" -> " port " + number;
                        case "qp" -> " queue pair " + number;
                        default -> " shared receive queues";
                    };
        }
    }

    @Option(
            names = {"-d", "--device", "--ib-dev"},
            paramLabel = "NAME",
            description = "Only this device. Default: VERBS4J_DEVICE, else every NIC.")
    private @Nullable String name;

    @Option(
            names = {"-i", "--ib-port"},
            paramLabel = "N",
            description = "Only this port.")
    private @Nullable Integer port;

    @Option(
            names = "--pid",
            paramLabel = "PID",
            description = "Ask a running JVM, which adds its queue pairs, and its counts on the software device.")
    private @Nullable Long pid;

    @Mixin
    private WatchOptions watch = new WatchOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws Exception {
        watch.check();
        if (pid != null) {
            try (TargetJvm target = TargetJvm.attach(pid)) {
                List<ObjectName> beans = target.beans("Counters");
                follow(() -> read(target, beans));
            }
            return 0;
        }
        List<Device> devices = new ArrayList<>();
        try {
            for (String each : deviceNames()) {
                devices.add(Rdma.open(each));
            }
            if (devices.stream().anyMatch(device -> device.info().isSoftware())) {
                output.notice("The software device counts for each process; add --pid to see those of a program.");
            }
            follow(() -> read(devices));
        } finally {
            devices.forEach(Device::close);
        }
        return 0;
    }

    private List<String> deviceNames() {
        if (name != null) {
            return List.of(name);
        }
        List<String> hardware = DeviceOptions.configuredName() != null
                ? List.of()
                : Rdma.devices().stream()
                        .filter(info -> !info.isSoftware())
                        .map(DeviceInfo::name)
                        .toList();
        return hardware.isEmpty() ? List.of(DeviceOptions.defaultName(output)) : hardware;
    }

    private static Map<Key, Long> read(List<Device> devices) {
        Map<Key, Long> values = new LinkedHashMap<>();
        for (Device device : devices) {
            for (PortInfo each : device.info().ports()) {
                device.counters(each.number())
                        .forEach(counter -> values.put(
                                new Key(device.name(), "port", each.number(), counter.name()), counter.value()));
            }
        }
        return values;
    }

    private static Map<Key, Long> read(TargetJvm target, List<ObjectName> beans) {
        Map<Key, Long> values = new LinkedHashMap<>();
        try {
            for (ObjectName bean : beans) {
                String[] names = Stream.of(target.server().getMBeanInfo(bean).getAttributes())
                        .map(MBeanAttributeInfo::getName)
                        .toArray(String[]::new);
                for (Attribute attribute :
                        target.server().getAttributes(bean, names).asList()) {
                    Matcher parts = ATTRIBUTE.matcher(attribute.getName());
                    if (parts.matches() && attribute.getValue() instanceof Long value) {
                        int number = Integer.parseInt("0" + parts.group(3));
                        values.put(new Key(parts.group(1), parts.group(2), number, parts.group(4)), value);
                    }
                }
            }
        } catch (IOException | JMException e) {
            throw target.lost(e);
        }
        return values;
    }

    private void follow(Supplier<Map<Key, Long>> source) throws InterruptedException {
        Map<Key, Long> earlier = chosen(source.get());
        long since = System.nanoTime();
        if (earlier.isEmpty()) {
            throw new CommandFailure(
                    "there are no counters for " + Objects.requireNonNullElse(name, "this host's devices")
                            + (port == null ? "" : " at port " + port) + "; Windows and some drivers keep none");
        }
        if (!watch.isOn()) {
            show(earlier, null, 0);
        }
        while (watch.awaitNext(output)) {
            Map<Key, Long> later = chosen(source.get());
            long now = System.nanoTime();
            show(later, earlier, (now - since) / 1e9);
            earlier = later;
            since = now;
        }
    }

    private Map<Key, Long> chosen(Map<Key, Long> values) {
        values.keySet()
                .removeIf(key -> (name != null && !name.equals(key.device))
                        || (port != null && (!key.kind.equals("port") || key.number != port)));
        return values;
    }

    /** Shows totals, or with an earlier look the rates. People see only the rates of counters that moved. */
    private void show(Map<Key, Long> values, @Nullable Map<Key, Long> earlier, double seconds) {
        String time = Instant.now().truncatedTo(ChronoUnit.MILLIS).toString();
        String headed = "";
        for (Map.Entry<Key, Long> entry : values.entrySet()) {
            Key key = entry.getKey();
            long value = entry.getValue();
            long before = earlier == null ? 0 : earlier.getOrDefault(key, 0L);
            // A counter that has fallen was reset.
            long rise = value >= before ? value - before : value;
            Optional<String> trouble = rise == 0 ? Optional.empty() : Troubles.meaning(key.name);

            JsonObject json = new JsonObject();
            json.addProperty("device", key.device);
            if (!key.kind.equals("shared")) {
                json.addProperty(key.kind.equals("qp") ? "queue_pair" : "port", key.number);
            }
            json.addProperty("name", key.name);
            json.addProperty("value", value);
            if (earlier != null) {
                json.addProperty("per_second", Math.round(1000.0 * rise / seconds) / 1000.0);
            }
            trouble.ifPresent(meaning -> json.addProperty("trouble", meaning));
            json.addProperty("time", time);
            output.json(json);

            if (earlier == null || rise != 0) {
                if (!key.owner().equals(headed)) {
                    headed = key.owner();
                    output.text(Output.printable(headed) + (earlier == null ? "" : ", each second, at " + time));
                }
                String figure = earlier == null
                        ? Long.toUnsignedString(value)
                        : String.format(Locale.ROOT, "%.1f", rise / seconds);
                output.text(Output.printable(String.format(
                        Locale.ROOT,
                        "  %-32s %16s%s",
                        key.name,
                        figure,
                        trouble.map(meaning -> "  ! " + meaning).orElse(""))));
            }
        }
        if (headed.isEmpty()) {
            output.text("No counter moved, at " + time);
        }
    }
}

package io.verbs4j.compatible;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.ChildJvm;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each property and variable that the last release documents still has its effect. */
final class SettingsCheck {
    /** A setting, and what {@link Probe} prints with it and not without. FILE stands for a new file, which is read too. */
    private static final Map<String, String> EFFECTS = new TreeMap<>(Map.ofEntries(
            Map.entry("verbs4j.device=soft1", "opened soft1"),
            Map.entry("VERBS4J_DEVICE=soft1", "opened soft1"),
            Map.entry("verbs4j.tmpdir=FILE", "NO_LIBRARY"),
            Map.entry("verbs4j.pinBudget=1K", "PIN_LIMIT"),
            Map.entry("verbs4j.checked=true", "the close is traced"),
            Map.entry("verbs4j.exitHook=false", "(?s)\\A(?!.*the application left).*the end"),
            Map.entry("verbs4j.exitReport=false", "(?s)\\A(?!.*the application left).*the end"),
            Map.entry("verbs4j.monitor=false", "published false"),
            Map.entry("SOFTVERBS_AUDIT=FILE", "\"pinned_bytes\":0"),
            Map.entry("SOFTVERBS_FAULT=port-down:soft0:1", "active false"),
            Map.entry("SOFTVERBS_INSTANT=1", "wrote 0")));

    @Test
    void everyDocumentedSettingIsChecked() throws IOException {
        assertThat(Build.find(
                        "(?:`|-D)((?:VERBS4J|SOFTVERBS)_[A-Z_]+|verbs4j\\.[a-z]\\w*)",
                        Build.lastRelease().docs()))
                .isNotEmpty()
                .isSubsetOf(EFFECTS.keySet().stream()
                        .map(setting -> setting.replaceFirst("=.*", ""))
                        .toList());
    }

    /** The probes mostly sleep, so they all run at once. */
    @Test
    void eachHasItsEffect(@TempDir Path folder) throws Exception {
        Map<String, ChildJvm> probes = new TreeMap<>();
        try (ChildJvm plain = start("UNUSED=1")) {
            for (String setting : EFFECTS.keySet()) {
                probes.put(
                        setting,
                        start(setting.replace(
                                "FILE",
                                Files.createFile(folder.resolve(setting)).toString())));
            }
            String without = plain.finish().toString();
            for (String setting : EFFECTS.keySet()) {
                assertThat(without).doesNotContainPattern(EFFECTS.get(setting));
                assertThat(probes.get(setting).finish() + Files.readString(folder.resolve(setting)))
                        .as(setting)
                        .containsPattern(EFFECTS.get(setting));
            }
        } finally {
            for (ChildJvm probe : probes.values()) {
                probe.close();
            }
        }
    }

    private static ChildJvm start(String setting) throws IOException {
        String[] parts = setting.split("=", 2);
        boolean property = setting.startsWith("verbs4j.");
        Map<String, String> environment = new HashMap<>(Map.of("VERBS4J_DEVICE", "soft0"));
        if (!property) {
            environment.put(parts[0], parts[1]);
        }
        return Build.java(
                environment,
                List.of(
                        property ? "-D" + setting : "-Dunused",
                        "-cp",
                        Build.CURRENT.classPath(),
                        Probe.class.getName()));
    }

    /** Prints what the settings affect, and leaves its device open for the exit hook. */
    static final class Probe {
        public static void main(String[] arguments) throws Exception {
            try {
                useDevice(Rdma.open());
            } catch (RdmaException e) {
                System.out.println(e.reason());
            }
            System.out.println("the end");
        }

        private static void useDevice(Device device) throws Exception {
            System.out.println("opened " + device.name());
            ProtectionDomain domain = device.newProtectionDomain();
            RegisteredBuffer buffer = domain.allocate(16, Access.REMOTE_WRITE).buffer();
            CompletionQueue completions = device.newCompletionQueue(128);
            QueuePair pair = domain.queuePair(completions).build();
            pair.connect(pair.endpoint());
            buffer.putLong(0, 42);
            pair.sends().write(0, buffer, 0, 8, buffer.remote(), 8);
            pair.sends().submit();
            try {
                completions.poll(
                        CompletionHandler.throwing(done -> System.out.println("wrote " + buffer.getLong(8))),
                        1,
                        Duration.ofSeconds(30));
            } catch (RdmaException portWentDown) {
                System.out.println(portWentDown.reason());
            }

            MemoryRegion closed = domain.allocate(8);
            RegisteredBuffer stale = closed.buffer();
            closed.close();
            try {
                stale.getLong(0);
            } catch (IllegalStateException e) {
                System.out.println(e.getCause() != null ? "the close is traced" : "closed");
            }

            ObjectName bean = new ObjectName("io.verbs4j:type=PinnedMemory");
            for (int tick = 0;
                    tick < 100 && !ManagementFactory.getPlatformMBeanServer().isRegistered(bean);
                    tick++) {
                Thread.sleep(100);
            }
            System.out.println(
                    "published " + ManagementFactory.getPlatformMBeanServer().isRegistered(bean));
            System.out.println("active " + device.port(1).isActive());
        }

        private Probe() {}
    }
}

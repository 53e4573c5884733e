package io.verbs4j.internal.ibverbs;

import com.sun.jna.Pointer;
import io.verbs4j.model.PortCounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads a port's counters: from sysfs, or from the software device. */
final class PortCounters {
    private static final Path DEVICES = Path.of("/sys/class/infiniband");

    /** Stands among the driver's counters, but is a setting: for how many milliseconds the kernel caches them. */
    private static final String CACHE_SETTING = "lifespan";

    private PortCounters() {}

    static List<PortCounter> ofKernel(String device, int port) {
        return under(DEVICES.resolve(device), port);
    }

    /** Some drivers count for the whole device, and keep {@code hw_counters} above the ports. */
    static List<PortCounter> under(Path device, int port) {
        Path own = device.resolve("ports").resolve(Integer.toString(port));
        return Stream.of(
                        read(own.resolve("counters"), false),
                        read(own.resolve("hw_counters"), true),
                        read(device.resolve("hw_counters"), true))
                .flatMap(Function.identity())
                .toList();
    }

    private static Stream<PortCounter> read(Path folder, boolean ofDriver) {
        return Stream.ofNullable(folder.toFile().list())
                .flatMap(Stream::of)
                .filter(name -> !name.equals(CACHE_SETTING))
                .sorted()
                .flatMap(name -> {
                    try {
                        String text = Files.readString(folder.resolve(name)).strip();
                        return Stream.of(new PortCounter(name, Long.parseUnsignedLong(text), ofDriver));
                    } catch (IOException | NumberFormatException notKept) {
                        // The kernel lists some counters that a device lacks, and answers "N/A" or an error for them.
                        return Stream.empty();
                    }
                });
    }

    static List<PortCounter> ofSoftware(String device) {
        int number = Integer.parseInt(device.substring("soft".length()));
        return new Pointer(SoftLibrary.get().callLong("softverbs_counters", number))
                .getString(0)
                .lines()
                .map(line -> line.split(" ", 2))
                .map(words -> new PortCounter(words[0], Long.parseUnsignedLong(words[1]), true))
                .toList();
    }
}

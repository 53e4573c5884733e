package io.verbs4j.cli.common;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Facts about this host. */
public final class Host {
    private Host() {}

    /** Returns the host's name without asking the name service, which can take seconds. */
    public static String name() {
        try {
            return Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
        } catch (IOException notLinux) {
            return System.getenv().getOrDefault("COMPUTERNAME", "localhost");
        }
    }

    /** Returns a field of a process's {@code /proc/PID/status}, or nothing if the process has ended or this is not Linux. */
    public static Optional<String> status(String pid, String field) {
        try {
            return Files.readAllLines(Path.of("/proc", pid, "status"), StandardCharsets.ISO_8859_1).stream()
                    .filter(line -> line.startsWith(field + ":"))
                    .map(line -> line.substring(field.length() + 1).strip())
                    .findFirst();
        } catch (IOException absent) {
            return Optional.empty();
        }
    }

    /** Returns a process's {@code VmPin} in bytes, where the system has it. The PID may be {@code self}. */
    public static Optional<Long> kernelPinnedBytes(String pid) {
        return status(pid, "VmPin").map(text -> 1024 * Long.parseLong(text.replaceAll("\\D", "")));
    }

    /** Returns what one of this process's descriptors is open on, such as {@code /dev/pts/0} or {@code pipe:[42]}. */
    public static Optional<String> descriptor(int number) {
        try {
            return Optional.of(
                    Files.readSymbolicLink(Path.of("/proc/self/fd/" + number)).toString());
        } catch (IOException notLinux) {
            return Optional.empty();
        }
    }
}

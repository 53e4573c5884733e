package io.verbs4j.cli.common;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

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
}

package io.verbs4j.benchmarks;

import com.google.gson.JsonParser;
import io.verbs4j.Device;
import io.verbs4j.model.GidEntry;
import io.verbs4j.testing.SoftwareDevice;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs the command line and the stock C tools on one device, with both ends on this host. */
final class Tools {
    private static final long DEADLINE_SECONDS = 300;

    private final String device;
    private final int gidIndex;
    private final String preload;

    /** The stock servers cannot be told where to listen, so a preloaded {@code bind} keeps them on loopback. */
    Tools(Device opened) throws IOException {
        device = opened.name();
        gidIndex = opened.port(1).preferredGid().map(GidEntry::index).orElse(0);
        String libraries = System.getProperty("loopback");
        if (opened.info().isSoftware()) {
            Path library = Files.createTempFile("libsoftverbs", ".so");
            library.toFile().deleteOnExit();
            SoftwareDevice.writeLibrary(library);
            libraries += ":" + library;
        }
        preload = libraries;
    }

    private static List<String> words(String text) {
        return new ArrayList<>(List.of(text.split(" ", -1)));
    }

    /** Returns a field of the one result of a verbs4j command. */
    double java(String arguments, String field) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-jar",
                System.getProperty("verbs4j.cli")));
        command.addAll(words(arguments + " --json -d " + device + " -x " + gidIndex));
        String printed =
                finish(new ProcessBuilder(command).redirectErrorStream(true).start(), arguments);
        return JsonParser.parseString(printed.substring(printed.indexOf('{')))
                .getAsJsonObject()
                .get(field)
                .getAsDouble();
    }

    /** Returns the number that a pattern finds in what a stock tool's client prints. */
    double stock(String tool, String gidOption, String pattern) throws IOException, InterruptedException {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        String both = tool + " -d " + device + " " + gidOption + " " + gidIndex + " -p " + port;
        Process server = start(both);
        try {
            String listening = ":%04X 0+:0000 0A".formatted(port);
            while (server.isAlive()
                    && !Pattern.compile(listening).matcher(tcpSockets()).find()) {
                Thread.sleep(20);
            }
            String printed = finish(start(both + " 127.0.0.1"), tool);
            finish(server, tool);
            Matcher figure = Pattern.compile(pattern, Pattern.MULTILINE).matcher(printed);
            if (!figure.find()) {
                throw new IOException(tool + " printed no result: " + printed);
            }
            return Double.parseDouble(figure.group(1));
        } finally {
            server.destroyForcibly();
        }
    }

    private static String tcpSockets() throws IOException {
        Path ipv6 = Path.of("/proc/net/tcp6");
        return Files.readString(Path.of("/proc/net/tcp")) + (Files.exists(ipv6) ? Files.readString(ipv6) : "");
    }

    private Process start(String command) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(words(command)).redirectErrorStream(true);
        builder.environment().put("LD_PRELOAD", preload);
        try {
            return builder.start();
        } catch (IOException e) {
            throw new IOException(e.getMessage() + "; install ibverbs-utils and perftest", e);
        }
    }

    private static String finish(Process process, String what) throws IOException, InterruptedException {
        if (!process.waitFor(DEADLINE_SECONDS, TimeUnit.SECONDS)) {
            process.destroyForcibly();
            throw new IOException(what + " did not end");
        }
        String printed = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.exitValue() != 0) {
            throw new IOException(what + " failed: " + printed);
        }
        return printed;
    }
}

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

/** Runs the command line, bare Java and the stock C tools on one device. Each has its two ends on the same two cores. */
final class Tools {
    private static final long DEADLINE_SECONDS = 300;

    private static final int SERVER_CORE = 0;
    private static final int CLIENT_CORE = 1;
    private static final int BARE_EXCHANGES = 4;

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
    double java(String command, String options, String field) throws IOException, InterruptedException {
        int port = freePort();
        List<String> both = jvm("-jar", System.getProperty("verbs4j.cli"), command);
        both.addAll(words("--json -d " + device + " -x " + gidIndex + " -p " + port));
        Process server = start(SERVER_CORE, both, "--listen --bind 127.0.0.1", false);
        try {
            awaitListening(server, port);
            String printed = finish(start(CLIENT_CORE, both, options.strip() + " 127.0.0.1", false), command);
            finish(server, command);
            return JsonParser.parseString(printed.substring(printed.indexOf('{')))
                    .getAsJsonObject()
                    .get(field)
                    .getAsDouble();
        } finally {
            server.destroyForcibly();
        }
    }

    /** Returns the nanoseconds that {@link BareEnd} takes for a message, or for a round trip of sends. */
    double bare(String operation, int size, int messages) throws IOException, InterruptedException {
        List<String> both = jvm("-cp", System.getProperty("java.class.path"), BareEnd.class.getName());
        both.addAll(List.of(device, Integer.toString(gidIndex)));
        String test = " " + operation + " " + size + " " + messages;
        Process server = start(SERVER_CORE, both, "server" + test, false);
        Process client = start(CLIENT_CORE, both, "client" + test, false);
        try {
            for (int exchange = 0; exchange < BARE_EXCHANGES; exchange++) {
                carryLine(server, client);
                carryLine(client, server);
            }
            return Double.parseDouble(client.inputReader().readLine());
        } finally {
            server.destroyForcibly().waitFor();
            client.destroyForcibly().waitFor();
        }
    }

    private static void carryLine(Process from, Process to) throws IOException {
        String line = from.inputReader().readLine();
        if (line == null || !line.matches("\\p{XDigit}+")) {
            throw new IOException("an end in bare Java failed: " + line);
        }
        to.outputWriter().append(line).append('\n').flush();
    }

    private static List<String> jvm(String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED"));
        command.addAll(List.of(arguments));
        return command;
    }

    private static int freePort() throws IOException {
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return free.getLocalPort();
        }
    }

    private static void awaitListening(Process server, int port) throws IOException, InterruptedException {
        Pattern listening = Pattern.compile(":%04X 0+:0000 0A".formatted(port));
        while (server.isAlive() && !listening.matcher(tcpSockets()).find()) {
            Thread.sleep(20);
        }
    }

    /** Returns the number that a pattern finds in what a stock tool's client prints. */
    double stock(String tool, String gidOption, String pattern) throws IOException, InterruptedException {
        int port = freePort();
        List<String> both = words(tool + " -d " + device + " " + gidOption + " " + gidIndex);
        Process server = start(SERVER_CORE, both, "-p " + port, true);
        try {
            awaitListening(server, port);
            String printed = finish(start(CLIENT_CORE, both, "-p " + port + " 127.0.0.1", true), tool);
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

    private Process start(int core, List<String> program, String arguments, boolean stock) throws IOException {
        List<String> command = words("taskset -c " + core);
        command.addAll(program);
        command.addAll(words(arguments));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        if (stock) {
            builder.environment().put("LD_PRELOAD", preload);
        }
        return builder.start();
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

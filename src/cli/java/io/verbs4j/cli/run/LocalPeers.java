package io.verbs4j.cli.run;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.common.Subprocess;
import io.verbs4j.internal.base.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.Charset;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Ranks on this host, as processes or threads. They call back over loopback with a secret, so that no other user can
 * take a rank's place. A peer exits when its connection ends; {@link #close} kills any process that lingers.
 */
public final class LocalPeers implements Peers, AutoCloseable {
    private static final String SECRET_VARIABLE = "VERBS4J_PEER_SECRET";
    private static final int SECRET_BYTES = 16;
    private static final int TICK_MILLIS = 100;

    /** Dozens of JVMs can take this long to start on a few cores. */
    private static final Duration START = Duration.ofMinutes(2);

    private static final Duration END = Duration.ofSeconds(10);

    /** {@code firstWords} is the start of what it printed, which explains a failure to start. */
    private record Child(Process process, CompletableFuture<String> firstWords) {}

    private final ServerSocket server;
    private final byte[] secret = new byte[SECRET_BYTES];
    private final List<Child> processes = new ArrayList<>();
    private final List<Thread> threads = new ArrayList<>();
    private final LocalOptions local;
    private final int count;
    private final boolean inProcess;

    /** Prepares some peers. They start when the first is asked for. */
    public LocalPeers(LocalOptions local, int count, boolean inProcess) throws IOException {
        this.local = new LocalOptions(local.device(), local.bind(), local.timeout(), local.cpu(), true);
        this.count = count;
        this.inProcess = inProcess;
        new SecureRandom().nextBytes(secret);
        server = new ServerSocket(0, count, InetAddress.getLoopbackAddress());
    }

    /** Runs a peer process. The arguments are those that {@link #startProcess} gives. */
    public static void main(String[] arguments) {
        Subprocess.adoptProperties();
        System.getProperties().putIfAbsent("verbs4j.monitor", "false");
        DeviceChoice device = new DeviceChoice(arguments[2], number(arguments[3]), number(arguments[4]));
        LocalOptions local = new LocalOptions(
                device,
                arguments[5].equals("-") ? null : arguments[5],
                Duration.parse(arguments[1]),
                number(arguments[6]),
                true);
        byte[] secret = HexFormat.of().parseHex(System.getenv(SECRET_VARIABLE));
        System.exit(serve(Integer.parseInt(arguments[0]), secret, local) ? 0 : CommandFailure.FAILED);
    }

    private static @Nullable Integer number(String text) {
        return text.equals("-") ? null : Integer.valueOf(text);
    }

    private static boolean serve(int port, byte[] secret, LocalOptions local) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.getOutputStream().write(secret);
            Agent.serveParent(socket, local);
            return true;
        } catch (IOException | InterruptedException | RuntimeException e) {
            // The conductor prints the failure: it was sent the message, unless the connection itself broke.
            return false;
        }
    }

    private Child startProcess() throws IOException {
        DeviceChoice device = local.device();
        List<String> arguments = Stream.<@Nullable Object>of(
                        server.getLocalPort(),
                        local.timeout(),
                        device.name(),
                        device.port(),
                        device.gidIndex(),
                        local.bind(),
                        local.cpu())
                .map(value -> Objects.toString(value, "-"))
                .toList();
        // Where ranks share cores, a quick start and a small footprint matter more than the last nanosecond.
        List<String> options = count < Runtime.getRuntime().availableProcessors() || count == 1
                ? List.of()
                : List.of("-XX:TieredStopAtLevel=1", "-Xms8m");
        ProcessBuilder builder =
                Subprocess.of(options, LocalPeers.class, arguments).redirectErrorStream(true);
        builder.environment().put(SECRET_VARIABLE, HexFormat.of().formatHex(secret));
        Child child = new Child(builder.start(), new CompletableFuture<>());
        Threads.daemon(() -> readOutput(child), "verbs4j-cli-output").start();
        return child;
    }

    /** Reads to the end, since a child that logs a lot would otherwise stop at a full pipe. */
    private static void readOutput(Child child) {
        try (InputStream output = child.process.getInputStream()) {
            child.firstWords.complete(new String(output.readNBytes(500), Charset.defaultCharset()));
            output.transferTo(OutputStream.nullOutputStream());
        } catch (IOException killed) {
            child.firstWords.complete("");
        }
    }

    @Override
    public Socket next() throws IOException {
        while (processes.size() + threads.size() < count) {
            if (inProcess) {
                Thread thread = Threads.daemon(() -> serve(server.getLocalPort(), secret, local), "verbs4j-cli-peer");
                threads.add(thread);
                thread.start();
            } else {
                processes.add(startProcess());
            }
        }
        server.setSoTimeout(TICK_MILLIS);
        for (long deadline = System.nanoTime() + START.toNanos(); System.nanoTime() - deadline < 0; ) {
            try {
                Socket socket = server.accept();
                if (knowsSecret(socket)) {
                    return socket;
                }
                socket.close();
            } catch (SocketTimeoutException tick) {
                checkProcesses();
            }
        }
        throw new CommandFailure("the peer did not start within " + Seconds.format(START));
    }

    private boolean knowsSecret(Socket socket) {
        try {
            socket.setSoTimeout((int) local.timeout().toMillis());
            return Arrays.equals(socket.getInputStream().readNBytes(SECRET_BYTES), secret);
        } catch (IOException stranger) {
            return false;
        }
    }

    private void checkProcesses() {
        for (Child child : processes) {
            if (!child.process.isAlive()) {
                String said = child.firstWords.join();
                throw new CommandFailure("a peer process ended at its start with status " + child.process.exitValue()
                        + (said.isBlank() ? "" : ": " + Output.printable(said.strip())));
            }
        }
    }

    @Override
    public String name(int rank) {
        return count == 1 ? "the peer" : "rank " + rank;
    }

    @Override
    public void close() throws IOException {
        server.close();
        long deadline = System.nanoTime() + END.toNanos();
        try {
            for (Thread thread : threads) {
                TimeUnit.NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
            }
            for (Child child : processes) {
                child.process.waitFor(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            processes.forEach(child -> child.process.destroyForcibly());
        }
    }
}

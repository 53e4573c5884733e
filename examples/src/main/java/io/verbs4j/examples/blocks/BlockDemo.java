package io.verbs4j.examples.blocks;

import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.Rdma;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Runs a server and client processes on this host, and kills one more client in the middle of its work. */
public final class BlockDemo {
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    private BlockDemo() {}

    /** Takes the number of clients, and the MiB that each fetches. */
    public static void main(String[] arguments) throws Exception {
        int clients = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 8;
        long mebibytes = arguments.length > 1 ? Long.parseLong(arguments[1]) : 1280;
        List<Process> processes = new ArrayList<>();
        try (Device device = Rdma.open()) {
            InetAddress host = device.port(1).address().orElseThrow();
            BlockServer server = new BlockServer(device, new InetSocketAddress(host, 0), 6);
            FutureTask<Boolean> serving = new FutureTask<>(() -> {
                server.serve();
                return true;
            });
            new Thread(serving).start();

            Process victim = startClient(server, Integer.MAX_VALUE, processes);
            victim.inputReader().readLine();
            for (int client = 0; client < clients; client++) {
                startClient(server, mebibytes, processes);
            }
            processes.get(1).inputReader().readLine();
            victim.destroyForcibly();
            for (Process client : processes.subList(1, processes.size())) {
                if (!client.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS) || client.exitValue() != 0) {
                    throw new IllegalStateException("a client failed");
                }
                client.inputReader()
                        .lines()
                        .filter(line -> line.startsWith("fetched"))
                        .forEach(System.out::println);
            }
            for (int wait = 0; wait < 1000 && (server.clients() > 0 || server.buffersInUse() > 0); wait++) {
                Thread.sleep(10);
            }
            System.out.println(
                    "the server has " + server.clients() + " clients and " + server.buffersInUse() + " buffers in use");
            server.close();
            serving.get();
        } finally {
            processes.forEach(Process::destroyForcibly);
        }
        System.out.println("the server ends with " + PinnedMemory.pinnedBytes() + " bytes pinned");
    }

    private static Process startClient(BlockServer server, long mebibytes, List<Process> processes) throws IOException {
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        BlockClient.class.getName(),
                        server.address().getAddress().getHostAddress(),
                        Integer.toString(server.address().getPort()),
                        Long.toString(mebibytes))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        processes.add(process);
        return process;
    }
}

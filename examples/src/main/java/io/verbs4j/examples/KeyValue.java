package io.verbs4j.examples;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.message.Message;
import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** A key-value server with a thread for each client, and one client. A request is "key=value" to put, or "key" to get. */
public final class KeyValue {
    private KeyValue() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Map<String, String> store = new ConcurrentHashMap<>();
        ExecutorService threads = Executors.newCachedThreadPool(); // virtual threads suit too
        try (MessageServer server = MessageServer.bind(new InetSocketAddress(ownAddress(), 0))) {
            threads.execute(() -> acceptAll(server, store, threads));

            try (MessageChannel client = MessageChannel.connect(server.localAddress())) {
                call(client, "answer=42");
                System.out.println("the answer is " + call(client, "answer"));
            }
        }
        threads.shutdown();
        threads.awaitTermination(1, TimeUnit.MINUTES);
    }

    static InetAddress ownAddress() {
        try (Device device = Rdma.open()) {
            return device.port(1).address().orElseThrow();
        }
    }

    private static void acceptAll(MessageServer server, Map<String, String> store, ExecutorService threads) {
        try {
            while (true) {
                MessageChannel peer = server.accept();
                threads.execute(() -> serve(peer, store));
            }
        } catch (IOException closed) {
            System.out.println("the server has stopped");
        }
    }

    private static void serve(MessageChannel peer, Map<String, String> store) {
        try (peer) {
            for (Message request = peer.receive(); request != null; request = peer.receive()) {
                String[] parts = request.text().split("=", 2);
                request.close();
                String old = parts.length == 2 ? store.put(parts[0], parts[1]) : store.get(parts[0]);
                peer.send(Objects.requireNonNullElse(old, "").getBytes(StandardCharsets.UTF_8));
            }
        } catch (IOException e) {
            System.out.println("lost a client: " + e.getMessage());
        }
    }

    private static String call(MessageChannel server, String request) throws IOException {
        server.send(request.getBytes(StandardCharsets.UTF_8));
        try (Message reply = Objects.requireNonNull(server.receive(Duration.ofSeconds(30)), "the server has closed")) {
            return reply.text();
        }
    }
}

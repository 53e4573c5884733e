package io.verbs4j.examples;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Operation;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;

/** A client and a server that connect by address and exchange a message. */
public final class Echo {
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private Echo() {}

    public static void main(String[] arguments) throws Exception {
        try (Device device = Rdma.open()) {
            InetAddress host = device.port(1).address().orElseThrow();
            Listener listener = device.listen(new InetSocketAddress(host, 0));
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(256);
            QueuePair server = domain.queuePair(completions).build();
            QueuePair client = domain.queuePair(completions).build();
            for (QueuePair end : List.of(server, client)) {
                end.receives()
                        .receive(0, domain.allocate(64, Access.LOCAL_WRITE).buffer());
                end.receives().submit();
            }
            Future<Connection> connecting = client.connectAsync(listener.localAddress(), ConnectOptions.defaults());
            listener.accept(server, PATIENCE);
            connecting.get();

            RegisteredBuffer question = domain.allocate(8).buffer();
            question.putLong(0, 42);
            client.sends().send(0, question);
            client.sends().submit();
            CompletionHandler handler = CompletionHandler.throwing(done -> {
                if (done.operation() == Operation.RECEIVE && done.queuePair() == server) {
                    server.sends().send(0, done.buffer(), 0, done.length());
                    server.sends().submit();
                } else if (done.operation() == Operation.RECEIVE) {
                    System.out.println("the server echoed " + done.buffer().getLong(0));
                }
            });
            while (client.receives().outstanding() > 0 && completions.poll(handler, 4, PATIENCE) > 0) {}
        }
    }
}

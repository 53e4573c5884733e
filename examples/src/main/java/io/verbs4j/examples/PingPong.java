package io.verbs4j.examples;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import java.time.Duration;

/** Passes a counter to and fro between two queue pairs that are connected by their endpoints. */
public final class PingPong {
    private static final int MESSAGES = 1000;

    private PingPong() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Device device = Rdma.open()) {
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(256);
            QueuePair left = domain.queuePair(completions).build();
            QueuePair right = domain.queuePair(completions).build();
            // Between two hosts, send endpoint().toBytes() over any channel.
            left.connect(right.endpoint());
            right.connect(left.endpoint());

            RegisteredBuffer ball = domain.allocate(8, Access.LOCAL_WRITE).buffer();
            RegisteredBuffer inbox = domain.allocate(8, Access.LOCAL_WRITE).buffer();
            CompletionHandler handler = CompletionHandler.throwing(completion -> {});
            for (int message = 0; message < MESSAGES; message++) {
                QueuePair from = message % 2 == 0 ? left : right;
                QueuePair to = message % 2 == 0 ? right : left;
                to.receives().receive(message, inbox);
                to.receives().submit();
                ball.putLong(0, inbox.getLong(0) + 1);
                from.sends().send(message, ball);
                from.sends().submit();
                for (int callback = 0; callback < 2; callback++) {
                    if (completions.poll(handler, 1, Duration.ofSeconds(10)) <= 0) {
                        throw new IllegalStateException("message " + message + " did not arrive");
                    }
                }
            }
            System.out.println("the counter reached " + inbox.getLong(0));
        }
    }
}

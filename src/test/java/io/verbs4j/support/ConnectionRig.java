package io.verbs4j.support;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.RdmaException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A device with a listener on its own address, one completion queue for all clients and one for all servers. */
public final class ConnectionRig implements AutoCloseable {
    public static final ConnectOptions PATIENT = ConnectOptions.defaults().withTimeout(PATIENCE);
    public static final int DEPTH = 8;

    public record Ends(Connection client, Connection server) implements AutoCloseable {
        @Override
        public void close() {
            client.close();
            server.close();
        }
    }

    public final Device device;
    public final InetAddress host;
    public final ProtectionDomain domain;
    public final CompletionQueue clientCompletions;
    public final CompletionQueue serverCompletions;
    public final Listener listener;

    public ConnectionRig() {
        this(TestDevice.NAME);
    }

    public ConnectionRig(String deviceName) {
        this(deviceName, 32);
    }

    public ConnectionRig(String deviceName, int mostConnections) {
        device = Rdma.open(deviceName);
        try {
            host = TestDevice.address(device);
            domain = device.newProtectionDomain();
            clientCompletions = device.newCompletionQueue(2 * DEPTH * mostConnections);
            serverCompletions = device.newCompletionQueue(2 * DEPTH * mostConnections);
            listener = device.listen(new InetSocketAddress(host, 0));
        } catch (RuntimeException e) {
            device.close();
            throw e;
        }
    }

    /** Waits for a future that must succeed. */
    public static <T> T await(Future<T> future) throws InterruptedException {
        try {
            return future.get(2 * PATIENCE.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException e) {
            throw new AssertionError("the future did not succeed", e);
        }
    }

    /** Waits for a future that must fail. */
    public static RdmaException failureOf(Future<?> future) {
        ExecutionException failure = catchThrowableOfType(
                ExecutionException.class, () -> future.get(2 * PATIENCE.toSeconds(), TimeUnit.SECONDS));
        assertThat(failure).as("the future's failure").hasCauseInstanceOf(RdmaException.class);
        return (RdmaException) failure.getCause();
    }

    public QueuePair newClient() {
        return newQueuePair(clientCompletions);
    }

    public QueuePair newServer() {
        return newQueuePair(serverCompletions);
    }

    public QueuePair newQueuePair(CompletionQueue completions) {
        return domain.queuePair(completions)
                .sendDepth(DEPTH)
                .receiveDepth(DEPTH)
                .build();
    }

    public RegisteredBuffer buffer(long size, Access... access) {
        return domain.allocate(size, access).buffer();
    }

    /** Returns the queue pair for another try after an attempt that reached the peer. On iWARP that spoils the old one. */
    public QueuePair afterUnfinishedAttempt(QueuePair used) {
        if (!TestDevice.isIwarp(device)) {
            return used;
        }
        used.close();
        return newClient();
    }

    /** Checks that private data is what was sent, and then only zeros. */
    public static void assertPadded(byte[] received, byte[] sent) {
        assertThat(received).hasSizeGreaterThanOrEqualTo(sent.length).isEqualTo(Arrays.copyOf(sent, received.length));
    }

    /** Returns an address of the device at which nothing listens. */
    public InetSocketAddress deadAddress() {
        try (Listener gone = device.listen(new InetSocketAddress(host, 0))) {
            return gone.localAddress();
        }
    }

    public CompletableFuture<Connection> startConnect(QueuePair client) {
        return client.connectAsync(listener.localAddress(), PATIENT);
    }

    public ConnectionRequest nextRequest() throws InterruptedException {
        return listener.nextRequest(PATIENCE).orElseThrow();
    }

    public Ends connect() throws InterruptedException {
        return connect(newClient(), newServer());
    }

    public Ends connect(QueuePair client, QueuePair server) throws InterruptedException {
        return finish(startConnect(client), listener, server);
    }

    /** Accepts an attempt that is under way. If it fails before a request comes, that failure is the one reported. */
    public static Ends finish(CompletableFuture<Connection> attempt, Listener listener, QueuePair server)
            throws InterruptedException {
        CompletableFuture<ConnectionRequest> request = listener.nextRequestAsync();
        await(CompletableFuture.anyOf(attempt, request));
        Connection accepted = await(request).accept(server, PATIENT);
        return new Ends(await(attempt), accepted);
    }

    /** Checks that a message gets from the client to the server. Both completion queues must be idle. */
    public void exchange(Ends ends) throws InterruptedException {
        try (MemoryRegion region = domain.allocate(16, Access.LOCAL_WRITE)) {
            RegisteredBuffer buffer = region.buffer();
            buffer.putLong(0, 0x0102030405060708L);
            ends.server.queuePair().receives().receive(1, buffer, 8, 8);
            ends.server.queuePair().receives().submit();
            ends.client.queuePair().sends().send(2, buffer, 0, 8);
            ends.client.queuePair().sends().submit();
            Outcomes.awaitSuccess(clientCompletions, 1);
            Outcomes.awaitSuccess(serverCompletions, 1);
            assertThat(buffer.getLong(8)).isEqualTo(0x0102030405060708L);
        }
    }

    @Override
    public void close() {
        device.close();
    }
}

package io.verbs4j.examples.blocks;

import io.verbs4j.BufferPool;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Semaphore;

/** Tells clients where blocks are. They fetch them by RDMA read, at no cost to this process. */
public final class BlockServer implements CompletionHandler, AutoCloseable {
    private static final int MOST_CLIENTS = 256;
    private static final Duration TICK = Duration.ofSeconds(1);

    private record Block(int checksum, RemoteBuffer place) {}

    private final ProtectionDomain domain;
    private final CompletionQueue completions;
    private final BufferPool messages;
    private final Listener listener;
    private final List<Block> blocks = new ArrayList<>();
    private final Semaphore seats = new Semaphore(MOST_CLIENTS);

    /** Fills some blocks with random bytes, and listens. */
    public BlockServer(Device device, InetSocketAddress address, int blockCount) {
        domain = device.newProtectionDomain();
        completions = device.newCompletionQueue(MOST_CLIENTS * (Protocol.SEND_DEPTH + Protocol.CREDITS));
        messages = domain.bufferPool(4 << 20).name("messages").build();
        SplittableRandom random = new SplittableRandom(1);
        for (int number = 0; number < blockCount; number++) {
            byte[] content = new byte[random.nextInt(Protocol.LARGEST_BLOCK / 2, Protocol.LARGEST_BLOCK)];
            random.nextBytes(content);
            RegisteredBuffer block =
                    domain.allocate("block", content.length, Access.REMOTE_READ).buffer();
            block.putBytes(0, content);
            blocks.add(new Block(Protocol.checksum(block.view()), block.remote()));
        }
        listener = device.listen(address);
        acceptNext();
    }

    /** Takes the address and the port to listen on. */
    public static void main(String[] arguments) throws InterruptedException {
        try (Device device = Rdma.open();
                BlockServer server = new BlockServer(
                        device, new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1])), 32)) {
            System.out.println("serving at " + server.address());
            server.serve();
        }
    }

    public InetSocketAddress address() {
        return listener.localAddress();
    }

    public int clients() {
        return MOST_CLIENTS - seats.availablePermits();
    }

    /** Answers requests until the server is closed. */
    public void serve() throws InterruptedException {
        while (completions.poll(this, 64, TICK) != CompletionQueue.CLOSED) {}
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it fails only when the listener is closed
    private void acceptNext() {
        listener.nextRequestAsync().thenAccept(request -> {
            acceptNext();
            if (!seats.tryAcquire()) {
                request.reject();
                return;
            }
            try (request) {
                admit(request);
            } catch (RuntimeException e) {
                seats.release();
                System.err.println("cannot admit a client: " + e.getMessage());
            }
        });
    }

    /** However the connection ends, closing the queue pair brings its buffers back through their callbacks. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private void admit(ConnectionRequest request) {
        QueuePair client = Protocol.newQueuePair(domain, completions);
        try {
            for (int credit = 0; credit < Protocol.CREDITS; credit++) {
                client.receives().receive(0, messages.allocate(Protocol.REQUEST_BYTES));
            }
        } catch (RuntimeException e) {
            client.close();
            throw e;
        } finally {
            client.receives().submit();
        }
        byte[] greeting =
                ByteBuffer.allocate(Integer.BYTES).putInt(blocks.size()).array();
        request.acceptAsync(client, ConnectOptions.defaults().withPrivateData(greeting))
                .thenCompose(Connection::onDisconnect)
                .whenComplete((ended, failure) -> {
                    client.close();
                    seats.release();
                });
    }

    @Override
    public void onSuccess(Completion completion) {
        if (completion.operation() == Operation.RECEIVE) {
            QueuePair client = completion.queuePair();
            RegisteredBuffer request = completion.buffer();
            int number = completion.length() == Protocol.REQUEST_BYTES ? request.getInt(0) : -1;
            if (!client.receives().receive(0, request)) {
                request.close();
            }
            client.receives().submit();
            if (number < 0 || number >= blocks.size() || !reply(client, blocks.get(number))) {
                client.close();
            }
        }
    }

    private boolean reply(QueuePair client, Block block) {
        try (RegisteredBuffer reply = messages.allocate(Protocol.REPLY_BYTES)) {
            reply.putInt(0, block.checksum);
            reply.putBytes(Integer.BYTES, block.place.toBytes());
            return client.sends().send(0, reply) && client.sends().submit() > 0;
        }
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        // Every buffer here is a pooled one of its request's own.
        completion.buffer().close();
        completion.queuePair().close();
    }

    /** Returns how many message buffers are in use, which is 0 when there is no client. */
    public long buffersInUse() {
        return messages.lentBuffers();
    }

    /** Stops serving. The memory goes with the device, since a handler may still be running. */
    @Override
    public void close() {
        listener.close();
        completions.close();
    }
}

package io.verbs4j.examples.blocks;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.verbs4j.BufferPool;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.netty.ByteBufRequests;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ThreadLocalRandom;

/** Fetches blocks into Netty buffers, several at a time, and checks each. */
public final class BlockClient implements CompletionHandler {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private record Fetch(ByteBuf content, int checksum) {}

    private final CompletionQueue completions;
    private final BufferPool pool;
    private final ByteBufAllocator allocator;
    private final ByteBufRequests requests = new ByteBufRequests();
    private final QueuePair server;
    private final int blockCount;

    /** Reads complete in the order that they were posted. */
    private final Queue<Fetch> fetches = new ArrayDeque<>();

    private int credits = Protocol.CREDITS;
    private long fetchedBytes;

    /** Connects. Everything that it makes belongs to the device. */
    public BlockClient(Device device, InetSocketAddress address) throws InterruptedException {
        ProtectionDomain domain = device.newProtectionDomain();
        completions = device.newCompletionQueue(Protocol.SEND_DEPTH + Protocol.CREDITS);
        pool = domain.bufferPool(4L * Protocol.CREDITS * Protocol.LARGEST_BLOCK)
                .name("blocks")
                // iWARP delivers the data of a read as a remote write.
                .access(device.supports(Capability.LOCAL_READ_TARGETS) ? Access.LOCAL_WRITE : Access.REMOTE_WRITE)
                .build();
        allocator = new RegisteredByteBufAllocator(pool);
        server = Protocol.newQueuePair(domain, completions);
        for (int credit = 0; credit < Protocol.CREDITS; credit++) {
            server.receives().receive(0, pool.allocate(Protocol.REPLY_BYTES));
        }
        server.receives().submit();
        Connection connection =
                server.connect(address, ConnectOptions.defaults().withTimeout(PATIENCE));
        blockCount = ByteBuffer.wrap(connection.privateData()).getInt();
    }

    /** Takes the server's address and port, and the MiB to fetch. */
    public static void main(String[] arguments) throws InterruptedException {
        long fetched;
        try (Device device = Rdma.open()) {
            BlockClient client =
                    new BlockClient(device, new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1])));
            System.out.println("connected");
            fetched = client.fetch(Long.parseLong(arguments[2]) << 20);
        }
        System.out.println("fetched " + fetched + " bytes, and " + PinnedMemory.pinnedBytes() + " stay pinned");
    }

    /** Fetches random blocks until it has at least so many bytes, and returns how many it has. */
    public long fetch(long bytes) throws InterruptedException {
        while (fetchedBytes < bytes || credits < Protocol.CREDITS) {
            for (; credits > 0 && fetchedBytes < bytes; credits--) {
                try (RegisteredBuffer request = pool.allocate(Protocol.REQUEST_BYTES)) {
                    request.putInt(0, ThreadLocalRandom.current().nextInt(blockCount));
                    accepted(server.sends().send(0, request));
                }
            }
            server.sends().submit();
            if (completions.poll(this, 16, PATIENCE) <= 0) {
                throw new IllegalStateException("the server does not answer");
            }
        }
        return fetchedBytes;
    }

    @Override
    public void onSuccess(Completion completion) {
        if (completion.operation() == Operation.RECEIVE) {
            startRead(completion.buffer());
        } else if (completion.operation() == Operation.READ) {
            finishRead((int) completion.length());
        }
    }

    private void startRead(RegisteredBuffer reply) {
        RemoteBuffer place = RemoteBuffer.fromBytes(reply.getBytes(Integer.BYTES, RemoteBuffer.BYTES));
        if (place.length() > Protocol.LARGEST_BLOCK) {
            throw new IllegalStateException("the server offers too large a block: " + place);
        }
        ByteBuf content = allocator.buffer((int) place.length());
        fetches.add(new Fetch(content, reply.getInt(0)));
        accepted(requests.read(server.sends(), 0, content, (int) place.length(), place, 0));
        server.sends().submit();
        accepted(server.receives().receive(0, reply));
        server.receives().submit();
    }

    /** The credits keep the queues from filling, so a refusal means that the connection is closed. */
    private static void accepted(boolean staged) {
        if (!staged) {
            throw new IllegalStateException("the connection is closed");
        }
    }

    private void finishRead(int length) {
        Fetch fetch = fetches.remove();
        try {
            if (Protocol.checksum(fetch.content.writerIndex(length).nioBuffer()) != fetch.checksum) {
                throw new IllegalStateException("a block has the wrong checksum");
            }
        } finally {
            fetch.content.release();
        }
        fetchedBytes += length;
        credits++;
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw failure.toException();
    }
}

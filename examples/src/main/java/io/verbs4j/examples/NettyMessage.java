package io.verbs4j.examples;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.netty.ByteBufRequests;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

/** Sends a composite Netty buffer with no copy, and receives it into another. */
public final class NettyMessage {
    private NettyMessage() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Device device = Rdma.open()) {
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(128);
            QueuePair loop = domain.queuePair(completions).sendSegments(2).build();
            loop.connect(loop.endpoint());
            ByteBufAllocator allocator =
                    new RegisteredByteBufAllocator(domain.bufferPool(16 << 20).build());
            ByteBufRequests requests = new ByteBufRequests();

            ByteBuf inbox = allocator.buffer(1024);
            requests.receive(loop.receives(), 1, inbox);
            loop.receives().submit();

            ByteBuf body = ByteBufUtil.writeUtf8(allocator, "no copy was made");
            ByteBuf header = allocator.buffer(4).writeInt(body.readableBytes());
            ByteBuf message = allocator.compositeBuffer().addComponents(true, header, body);
            requests.send(loop.sends(), 2, message);
            message.release(); // The request keeps the memory until its callback.
            loop.sends().submit();

            CompletionHandler handler = CompletionHandler.throwing(done -> {
                if (done.token() == 1) {
                    inbox.writerIndex((int) done.length());
                }
            });
            while (!inbox.isReadable() && completions.poll(handler, 2, Duration.ofSeconds(10)) > 0) {}
            System.out.println(inbox.readCharSequence(inbox.readInt(), StandardCharsets.UTF_8));
            inbox.release();
        }
    }
}

package io.verbs4j.examples;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.model.Access;
import java.time.Duration;
import java.util.stream.LongStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** Reads a column from one Arrow buffer into another by RDMA, with no copy in between. */
public final class ArrowColumn {
    private static final int ROWS = 1000;

    private ArrowColumn() {}

    /** Arrow frees a buffer with its last reference, so one is held for as long as the buffer is registered. */
    private record Registered(ArrowBuf column, MemoryRegion region) implements AutoCloseable {
        static Registered of(ProtectionDomain domain, ArrowBuf column, Access access) {
            MemoryRegion region = domain.unsafeRegister("arrow", column.memoryAddress(), column.capacity(), access);
            column.getReferenceManager().retain();
            return new Registered(column, region);
        }

        @Override
        public void close() {
            region.close();
            column.getReferenceManager().release();
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        try (BufferAllocator allocator = new RootAllocator();
                ArrowBuf prices = allocator.buffer(ROWS * Long.BYTES);
                ArrowBuf fetched = allocator.buffer(ROWS * Long.BYTES);
                Device device = Rdma.open()) {
            for (long row = 0; row < ROWS; row++) {
                prices.setLong(row * Long.BYTES, row + 1);
            }
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(128);
            QueuePair loop = domain.queuePair(completions).build();
            loop.connect(loop.endpoint());

            try (Registered source = Registered.of(domain, prices, Access.REMOTE_READ);
                    Registered target = Registered.of(domain, fetched, Access.LOCAL_WRITE)) {
                loop.sends()
                        .read(
                                1,
                                target.region.buffer(),
                                0,
                                ROWS * Long.BYTES,
                                source.region.buffer().remote(),
                                0);
                loop.sends().submit();
                if (completions.poll(CompletionHandler.throwing(done -> {}), 1, Duration.ofSeconds(10)) != 1) {
                    throw new IllegalStateException("the read did not complete");
                }
            }
            long sum = LongStream.range(0, ROWS)
                    .map(row -> fetched.getLong(row * Long.BYTES))
                    .sum();
            System.out.println("the " + ROWS + " prices add up to " + sum);
        }
    }
}

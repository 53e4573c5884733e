package io.verbs4j.memory;

import io.netty.buffer.AbstractByteBufTest;
import io.netty.buffer.ByteBuf;
import io.verbs4j.Device;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import io.verbs4j.support.TestDevice;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** Netty's own tests of a buffer, on ours. */
final class NettyContractTest extends AbstractByteBufTest {
    private static Device device;
    private static RegisteredByteBufAllocator allocator;

    @BeforeAll
    static void open() {
        device = TestDevice.open();
        allocator = new RegisteredByteBufAllocator(
                device.newProtectionDomain().bufferPool(1 << 30).build());
    }

    @AfterAll
    static void close() {
        device.close();
    }

    @Override
    protected ByteBuf newBuffer(int capacity, int maxCapacity) {
        return allocator.directBuffer(capacity, maxCapacity);
    }
}

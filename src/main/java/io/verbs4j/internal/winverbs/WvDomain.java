package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.NativeWindow;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.util.Set;

/** An {@code IWVProtectionDomain}, and the small objects made in it. */
record WvDomain(WvDevice device, Com domain) implements NativeDomain {
    @Override
    public long handle() {
        return domain.pointer();
    }

    @Override
    public NativeRegion register(long address, long length, Set<Access> access) {
        Region region = new Region();
        int result = domain.invoke(Method.REGISTER, address, length, WvAttributes.flags(access), 0L, region.keys);
        if (result == 0) {
            return region;
        }
        RdmaException failure =
                WvStatus.INSTANCE.failure(result, Method.REGISTER.toString(), length + " bytes on " + device.name);
        // The driver has one code for every refusal, and the core has checked all but the memory.
        throw failure.reason() == Reason.DEVICE_REMOVED
                ? failure
                : new RdmaException(Reason.PIN_LIMIT, failure.getMessage());
    }

    @Override
    public NativeQueuePair newQueuePair(QueuePairShape shape) {
        return WvQueuePair.create(this, shape);
    }

    @Override
    public NativeSharedQueue newSharedQueue(int depth, int segments) {
        return domain.create(
                        Method.CREATE_SHARED_QUEUE,
                        depth + " receives on " + device.name,
                        (long) depth,
                        (long) segments,
                        0L)
                .into(queue -> new WvSharedQueue(queue, segments));
    }

    @Override
    public NativeObject newAddressHandle(AddressVector path) {
        ByteBuffer vector = Com.struct(WvAttributes.VECTOR_SIZE);
        WvAttributes.putPath(vector, 0, path, device.queries);
        long[] key = {0};
        return Com.receive(
                        WvStatus.INSTANCE,
                        out -> domain.call(
                                Method.CREATE_ADDRESS_HANDLE, device.name + " " + path, vector.array(), out, key))
                .into(object -> new Address(object, key[0]));
    }

    @Override
    public NativeWindow newWindow() {
        throw new RdmaException(Reason.UNSUPPORTED, "WinVerbs cannot bind memory windows");
    }

    @Override
    public void destroy() {
        domain.release();
    }

    private final class Region implements NativeRegion {
        /** A {@code WV_MEMORY_KEYS}: the local key, and the remote one in big-endian order. */
        final int[] keys = new int[2];

        private boolean destroyed;

        @Override
        public int localKey() {
            return keys[0];
        }

        @Override
        public int remoteKey() {
            return Integer.reverseBytes(keys[1]);
        }

        @Override
        public long handle() {
            return Integer.toUnsignedLong(localKey());
        }

        /** The driver reuses keys, so a second call must not reach it. A removal has deregistered the region already. */
        @Override
        public void destroy() {
            if (!destroyed) {
                int result = domain.invoke(Method.DEREGISTER, localKey(), 0L);
                destroyed = result == 0 || result == WvStatus.NOT_FOUND;
                WvStatus.INSTANCE.check(destroyed ? 0 : result, Method.DEREGISTER, device.name);
            }
        }
    }

    /** A request carries the key, not the interface pointer. */
    private record Address(Com object, long handle) implements NativeObject {
        @Override
        public void destroy() {
            object.release();
        }
    }
}

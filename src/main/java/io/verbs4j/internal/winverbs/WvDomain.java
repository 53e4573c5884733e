package io.verbs4j.internal.winverbs;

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
        return domain.pointer;
    }

    @Override
    public NativeRegion register(long address, long length, Set<Access> access) {
        int[] keys = new int[2];
        int result = domain.invoke(Method.REGISTER, address, length, WvAttributes.flags(access), 0L, keys);
        if (result != 0) {
            // The driver has one code for every refusal, and the core has checked all but the memory.
            throw new RdmaException(
                    Reason.PIN_LIMIT,
                    WvStatus.message(result, Method.REGISTER.toString(), length + " bytes on " + device.name));
        }
        return new Region(this, keys[0], Integer.reverseBytes(keys[1]));
    }

    @Override
    public NativeQueuePair newQueuePair(QueuePairShape shape) {
        return WvQueuePair.create(this, shape);
    }

    @Override
    public NativeSharedQueue newSharedQueue(int depth, int segments) {
        return new WvSharedQueue(this, depth, segments);
    }

    @Override
    public NativeObject newAddressHandle(AddressVector path) {
        ByteBuffer vector = Com.struct(WvAttributes.VECTOR_SIZE);
        WvAttributes.putPath(vector, 0, path, device.queries);
        long[] created = {0};
        long[] key = {0};
        domain.call(Method.CREATE_ADDRESS_HANDLE, device.name + " " + path, vector.array(), created, key);
        return new Address(new Com(created[0]), key[0]);
    }

    @Override
    public NativeWindow newWindow() {
        throw new RdmaException(Reason.UNSUPPORTED, "WinVerbs cannot bind memory windows");
    }

    @Override
    public void destroy() {
        domain.release();
    }

    private record Region(WvDomain owner, int localKey, int remoteKey) implements NativeRegion {
        @Override
        public long handle() {
            return Integer.toUnsignedLong(localKey);
        }

        @Override
        public void destroy() {
            owner.domain.call(Method.DEREGISTER, owner.device.name, localKey, 0L);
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

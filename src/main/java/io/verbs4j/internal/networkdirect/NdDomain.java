package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.NativeWindow;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Capability;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.util.Set;

/** NetworkDirect has no protection domains: every region serves every queue pair of its adapter object. */
record NdDomain(NdDevice device) implements NativeDomain {
    @Override
    public long handle() {
        return device.handle();
    }

    @Override
    public NativeRegion register(long address, long length, Set<Access> access) {
        return NdRegion.register(device, address, length, access);
    }

    @Override
    public NativeQueuePair newQueuePair(QueuePairShape shape) {
        return new NdQueuePair(device, shape.withMaxInline(device.info.inlineFor(shape.maxInline())));
    }

    @Override
    public NativeSharedQueue newSharedQueue(int depth, int segments) {
        return NdSharedQueue.create(device, depth, segments).into(queue -> new NdSharedQueue(device, queue, segments));
    }

    @Override
    public NativeObject newAddressHandle(AddressVector path) {
        throw new RdmaException(Reason.UNSUPPORTED, device.name + " lacks " + Capability.DATAGRAMS);
    }

    @Override
    public NativeWindow newWindow() {
        return device.adapter
                .create(Method.CREATE_WINDOW, device.name, (Object) InterfaceId.WINDOW.bytes())
                .into(NdWindow::new);
    }

    @Override
    public void destroy() {}
}

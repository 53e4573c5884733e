package io.verbs4j.support;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import java.util.function.UnaryOperator;

/** The test device with a domain and two connected queue pairs, each on a completion queue of its own. */
public final class Rig implements AutoCloseable {
    public final Device device = TestDevice.open();
    public final ProtectionDomain domain = device.newProtectionDomain();
    public final CompletionQueue nearCompletions = device.newCompletionQueue(1024);
    public final CompletionQueue farCompletions = device.newCompletionQueue(1024);
    public final QueuePair near;
    public final QueuePair far;

    public Rig() {
        this(UnaryOperator.identity());
    }

    public Rig(UnaryOperator<QueuePairBuilder> settings) {
        try {
            near = settings.apply(domain.queuePair(nearCompletions)).build();
            far = settings.apply(domain.queuePair(farCompletions)).build();
            near.connect(far.endpoint());
            far.connect(near.endpoint());
        } catch (RuntimeException e) {
            device.close();
            throw e;
        }
    }

    public RegisteredBuffer buffer(long size, Access... access) {
        return domain.allocate(size, access).buffer();
    }

    @Override
    public void close() {
        device.close();
    }
}

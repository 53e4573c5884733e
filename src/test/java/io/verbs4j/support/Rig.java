package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.model.Status;
import io.verbs4j.support.Outcomes.Outcome;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Random;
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
            connect(near, far);
        } catch (RuntimeException | Error e) {
            device.close();
            throw e;
        }
    }

    /** Connects two queue pairs of the rig's device: by endpoint if it can, or else by address, with the first as the client. */
    public void connect(QueuePair client, QueuePair server) {
        if (device.supports(Capability.CONNECT_BY_ENDPOINT)) {
            client.connect(server.endpoint());
            server.connect(client.endpoint());
            return;
        }
        try (Listener listener = device.listen(new InetSocketAddress(TestDevice.address(device), 0))) {
            ConnectionRig.finish(client.connectAsync(listener.localAddress(), ConnectionRig.PATIENT), listener, server);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public RegisteredBuffer buffer(long size, Access... access) {
        return domain.allocate(size, access).buffer();
    }

    @Override
    public void close() {
        device.close();
    }

    /** Returns a buffer that a read can fill. */
    public RegisteredBuffer readTarget(long size) {
        return buffer(size, TestDevice.readTarget(device));
    }

    /** Posts a request that the far end refuses, and checks that the near end fails. */
    public void refuse(SendRequest request, Status... statuses) throws Exception {
        Outcome outcome = outcome(request);
        if (device.supports(Capability.ACKNOWLEDGED_DELIVERY)) {
            assertThat(outcome.failure()).isNotNull();
            assertThat(outcome.failure().status()).isIn(List.of(statuses));
        } else if (outcome.operation() == Operation.READ) {
            assertThat(outcome.succeeded()).isFalse();
        }
        Eventually.holds("the error state", () -> near.state() == QueuePairState.ERROR);
    }

    /** Returns a buffer of bytes that are never zero. */
    public RegisteredBuffer random(int size) {
        RegisteredBuffer buffer = buffer(size, Access.LOCAL_WRITE);
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        for (int at = 0; at < size; at++) {
            bytes[at] |= 1;
        }
        buffer.putBytes(0, bytes);
        return buffer;
    }

    /** Posts a receive at the far end. */
    public void receive(long token, RegisteredBuffer target, long offset, long length) {
        assertThat(far.receives().receive(token, target, offset, length)).isTrue();
        far.receives().submit();
    }

    /** Posts a request at the near end, and waits for it to succeed. */
    public void run(SendRequest request) throws InterruptedException {
        assertThat(outcome(request).failure()).isNull();
    }

    /** Posts a request at the near end, and waits for it to fail. */
    public RequestFailure fail(SendRequest request) throws InterruptedException {
        RequestFailure failure = outcome(request).failure();
        assertThat(failure).isNotNull();
        return failure;
    }

    private Outcome outcome(SendRequest request) throws InterruptedException {
        assertThat(near.sends().stage(0, request)).isTrue();
        near.sends().submit();
        return Outcomes.await(nearCompletions, 1).get(0);
    }
}

package io.verbs4j.audited;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.DatagramService;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.Footprint;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Fails each native call in turn, from the open to the close. */
final class FailEachCallTest {
    private static final TestBackEnd BED = TestBackEnd.CURRENT;
    private static final Duration SOON = Duration.ofMillis(500);

    private static void useEverything(Duration timeout) throws InterruptedException {
        try (Device device = TestDevice.open()) {
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(512);
            if (device.supports(Capability.COMPLETION_QUEUE_RESIZE)) {
                completions.resize(1024);
            }
            if (device.supports(Capability.PARTITION_KEYS)) {
                device.partitionKey(1, 0);
            }
            RegisteredBuffer buffer =
                    domain.allocate(64, Access.LOCAL_WRITE, Access.WINDOW_BIND).buffer();
            SharedReceiveQueue shared = domain.sharedReceiveQueue(completions).build();
            if (device.supports(Capability.SHARED_QUEUE_LIMIT)) {
                shared.setLimit(1);
            }
            QueuePair pair =
                    domain.queuePair(completions).sharedReceiveQueue(shared).build();
            pair.receives().receive(1, domain.bufferPool(1 << 20).build().allocate(100));
            pair.receives().submit();
            completions.poll(new Outcomes(), 8, Duration.ofMillis(1));
            if (device.supports(Capability.DATAGRAMS)) {
                QueuePair datagrams =
                        domain.queuePair(completions).type(QueuePairType.UD).build();
                datagrams.newAddressHandle(datagrams.endpoint());
                datagrams.attachMulticast(Gid.of(HexFormat.of().parseHex("ff0e0000000000000000000000000001")), 0);
            }
            if (device.supports(Capability.CONNECT_BY_ENDPOINT)) {
                QueuePair loop = domain.queuePair(completions).build();
                loop.connect(loop.endpoint());
            }
            useExtendedVerbs(domain, completions, shared, timeout);

            Listener listener = device.listen(new InetSocketAddress(TestDevice.address(device), 0));
            CompletableFuture<Connection> attempt = domain.queuePair(completions)
                    .build()
                    .connectAsync(
                            listener.localAddress(), ConnectOptions.defaults().withTimeout(timeout));
            CompletableFuture<Boolean> accepted = attempt.handle((connection, failure) -> {
                listener.close();
                return failure == null;
            });
            listener.accept(pair, timeout);
            if (accepted.join() && device.supports(Capability.MEMORY_WINDOWS)) {
                pair.sends().bind(2, domain.newMemoryWindow(), buffer, 0, 8, Set.of(Access.REMOTE_READ));
            }
        }
    }

    private static void useExtendedVerbs(
            ProtectionDomain domain, CompletionQueue completions, SharedReceiveQueue shared, Duration timeout)
            throws InterruptedException {
        Device device = domain.device();
        if (device.supports(Capability.ATOMIC_WRITE)) {
            domain.queuePair(completions).atomicWrites().build();
        }
        if (device.supports(Capability.COMPLETION_TIMESTAMPS)) {
            device.newTimestampedCompletionQueue(8).moderate(2, Duration.ofMillis(1));
            device.clock();
        }
        if (device.supports(Capability.PREFETCH)) {
            domain.allocate(64, Access.ON_DEMAND).prefetch(0, 64);
        }
        if (device.supports(Capability.SHARED_QUEUE_RESIZE)) {
            shared.resize(8);
        }
        if (device.supports(Capability.DATAGRAMS_BY_ADDRESS)) {
            QueuePair pair = domain.queuePair(completions)
                    .type(QueuePairType.UD)
                    .queueKey(DatagramService.QUEUE_KEY)
                    .build();
            InetSocketAddress own = new InetSocketAddress(TestDevice.address(device), 0);
            DatagramService.lookUp(pair, DatagramService.publish(pair, own).localAddress(), timeout);
        }
    }

    @Test
    void nothingIsLeftOpen() throws Exception {
        useEverything(TestDevice.PATIENCE);
        Footprint before = Footprint.now();
        Set<String> failed = new TreeSet<>();
        for (int n = 1; ; n++) {
            BED.failCall(n);
            Throwable failure = catchThrowable(() -> useEverything(SOON));
            Optional<String> call = BED.failedCall();
            BED.failCall(0);
            if (call.isEmpty()) {
                if (failure == null) {
                    break;
                }
                // On a busy host the short timeout can end a run before it has reached the nth call.
                assertThat(failure).isInstanceOf(RdmaException.class);
                useEverything(TestDevice.PATIENCE);
                continue;
            }
            failed.add(call.get());
            if (failure != null) {
                assertThat(failure).as("call %d, %s", n, call).isInstanceOf(RdmaException.class);
            }
            assertThat(List.of(BED.objects(), BED.pinnedBytes(), PinnedMemory.pinnedBytes()))
                    .as("after call %d, %s", n, call)
                    .containsExactly(before.objects(), before.devicePinnedBytes(), before.ledgerBytes());
        }
        assertThat(failed)
                .hasSizeGreaterThan(25)
                .containsAnyOf("ibv_open_device", "Provider.OpenDevice", "Provider.OpenAdapter");
        before.awaitReturn();
    }
}

package io.verbs4j.internal.transport;

import static io.verbs4j.support.ConnectionRig.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.support.Eventually;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("linux")
final class AttendantTest {
    /** The poll stands for one whose caller then ran out of memory, while the watcher had none to take the event. */
    @Test
    void aLateEventReachesTheOwnerThoughAPollHasTakenItsCompletion() throws Exception {
        Semaphore watcher = new Semaphore(0);
        try (Device device = Rdma.open("soft0")) {
            ProtectionDomain domain = device.newProtectionDomain();
            Settings settings = Settings.DEFAULTS.withDomain(domain).withPeerTimeout(Duration.ofMinutes(5));
            Acceptor acceptor = Acceptor.bind(
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), Hello.Content.BYTES, settings);
            Link sender = await(Connector.connect(acceptor.localAddress(), null, Hello.Content.BYTES, settings));
            Link receiver = await(acceptor.next());
            try {
                Eventually.holds("the link rests", () -> rests(receiver));
                hold(watcher, domain);
                Semaphore calls = new Semaphore(0);
                receiver.setOwner(calls::release);
                locked(sender, () -> {
                    sender.reserve(1, 1).put((byte) 1);
                    sender.flush();
                    return true;
                });
                Eventually.holds("the byte arrives", () -> locked(receiver, receiver::poll));
                Eventually.holds("the link rests again", () -> rests(receiver));
                calls.drainPermits();

                watcher.release();
                assertThat(calls.tryAcquire(20, TimeUnit.SECONDS)).isTrue();
            } finally {
                watcher.release();
                acceptor.close();
                close(sender);
                close(receiver);
            }
        }
    }

    private static boolean rests(Link link) {
        return link.attendant.restsUntil != 0;
    }

    private static void hold(Semaphore watcher, ProtectionDomain domain) throws Exception {
        CompletionQueue completions = domain.device().newCompletionQueue(2);
        QueuePair pair =
                domain.queuePair(completions).sendDepth(1).receiveDepth(1).build();
        pair.connect(pair.endpoint());
        RegisteredBuffer buffer = domain.allocate(16, Access.REMOTE_WRITE).buffer();
        completions.whenReady(watcher::acquireUninterruptibly);
        pair.sends().write(0, buffer, 0, 8, buffer.remote(), 8);
        pair.sends().submit();
        Eventually.holds("the watcher is held", watcher::hasQueuedThreads);
    }

    private static void close(Link link) throws InterruptedException {
        locked(link, () -> {
            link.close();
            return true;
        });
        await(link.resources().finished());
    }

    private static boolean locked(Link link, BooleanSupplier step) {
        link.lock.lock();
        try {
            return step.getAsBoolean();
        } finally {
            link.lock.unlock();
        }
    }
}

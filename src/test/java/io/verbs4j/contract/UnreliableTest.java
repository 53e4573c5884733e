package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Gid;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.util.HexFormat;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** UC, UD and multicast. */
final class UnreliableTest {
    private final Rig rig = new Rig();
    private final RegisteredBuffer source = rig.random(5000);
    private final RegisteredBuffer target = rig.buffer(5000, Access.REMOTE_WRITE, Access.REMOTE_READ);

    @AfterEach
    void close() {
        rig.close();
    }

    private QueuePairBuilder datagrams(CompletionQueue completions) {
        TestDevice.assumeCapability(rig.device, Capability.DATAGRAMS);
        return rig.domain.queuePair(completions).type(QueuePairType.UD);
    }

    private void post(QueuePair from, SendRequest request) throws InterruptedException {
        assertThat(from.sends().stage(0, request)).isTrue();
        from.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
    }

    private SendRequest datagram(AddressHandle to, int length) {
        return new SendRequest().send().add(source, 0, length).to(to);
    }

    private void expect(QueuePair at, int length) {
        at.receives().receive(1, target, 0, length);
        at.receives().submit();
    }

    @Test
    void anUnreliableConnectionSendsAndWritesButCannotRead() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.UNRELIABLE_CONNECTIONS);
        try (Rig uc = new Rig(builder -> builder.type(QueuePairType.UC))) {
            RegisteredBuffer from = uc.random(5000);
            RegisteredBuffer to = uc.buffer(5100, Access.REMOTE_WRITE, Access.REMOTE_READ);
            uc.receive(1, to, 5000, 100);
            uc.run(new SendRequest().write(to.remote(), 0).add(from, 0, 5000));
            uc.run(new SendRequest().send().add(from, 0, 100));

            assertThat(Outcomes.awaitSuccess(uc.farCompletions, 1).get(0).length())
                    .isEqualTo(100);
            assertThat(to.getBytes(0, 5000)).isEqualTo(from.getBytes(0, 5000));
            assertThat(to.getBytes(5000, 100)).isEqualTo(from.getBytes(0, 100));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> uc.near.sends().read(0, to, 0, 8, to.remote(), 0))
                    .withMessageContaining("READ is not possible");
            // With no receive the message is lost, and its sender never knows.
            uc.run(new SendRequest().send());
            assertThatIllegalArgumentException().isThrownBy(() -> rig.near.connect(uc.far.endpoint()));
        }
    }

    @Test
    void aDatagramArrivesWithoutItsHeaderAndCanBeAnswered() throws Exception {
        QueuePair asker = datagrams(rig.nearCompletions).build();
        QueuePair answerer = datagrams(rig.farCompletions).build();
        expect(answerer, 100);
        post(asker, datagram(asker.newAddressHandle(answerer.endpoint()), 100).immediate(0x01020304));
        expect(asker, 0);

        assertThat(rig.farCompletions.poll(
                        new CompletionHandler() {
                            @Override
                            public void onSuccess(Completion completion) {
                                assertThat(completion.length()).isEqualTo(100);
                                assertThat(completion.immediate()).isEqualTo(0x01020304);
                                assertThat(completion.senderNumber()).isEqualTo(asker.number());
                                assertThat(completion.senderGid())
                                        .isEqualTo(asker.endpoint().gid());
                                try (AddressHandle back = completion.newReplyHandle()) {
                                    answerer.sends().stage(0, datagram(back, 0));
                                    answerer.sends().submit();
                                }
                            }

                            @Override
                            public void onFailure(Completion completion, RequestFailure failure) {
                                throw failure.toException();
                            }
                        },
                        1,
                        PATIENCE))
                .isOne();
        assertThat(target.getBytes(0, 100)).isEqualTo(source.getBytes(0, 100));
        assertThat(Outcomes.awaitSuccess(rig.nearCompletions, 1).get(0).operation())
                .isEqualTo(Operation.RECEIVE);
    }

    @Test
    void aDatagramWithTheWrongQueueKeyIsDropped() throws Exception {
        QueuePair sender = datagrams(rig.nearCompletions).build();
        QueuePair receiver = datagrams(rig.farCompletions).queueKey(0x01020304).build();
        AddressHandle right = sender.newAddressHandle(receiver.endpoint());
        expect(receiver, 100);

        post(sender, datagram(rig.domain.newAddressHandle(right.path(), receiver.number(), 0x04030201), 1));
        post(sender, datagram(right, 2));
        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).length()).isEqualTo(2);
    }

    @Test
    void datagramsComeThroughASharedQueueToo() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.SHARED_QUEUES);
        SharedReceiveQueue shared =
                rig.domain.sharedReceiveQueue(rig.farCompletions).forDatagrams().build();
        QueuePair sender = datagrams(rig.nearCompletions).build();
        QueuePair receiver =
                datagrams(rig.farCompletions).sharedReceiveQueue(shared).build();
        expect(receiver, 64);
        post(sender, datagram(sender.newAddressHandle(receiver.endpoint()), 64));

        assertThat(Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).queuePair())
                .isSameAs(receiver);
        assertThat(target.getBytes(0, 64)).isEqualTo(source.getBytes(0, 64));
    }

    @Test
    void misuseOfDatagramsIsRefused() {
        QueuePair pair = datagrams(rig.nearCompletions).build();
        AddressHandle self = pair.newAddressHandle(pair.endpoint());

        assertThatThrownBy(() -> pair.sends().stage(0, datagram(self, 4097))).hasMessageContaining("one MTU");
        assertThatThrownBy(() -> pair.sends().send(0, source, 0, 8)).hasMessageContaining("needs an address handle");
        assertThatThrownBy(() -> pair.sends().write(0, source, 0, 8, target.remote(), 0))
                .hasMessageContaining("not possible");
        assertThatThrownBy(() -> rig.near.sends().stage(0, datagram(self, 8))).hasMessageContaining("only a UD send");
        self.close();
        assertThatThrownBy(() -> pair.sends().stage(0, datagram(self, 8))).hasMessageContaining("is closed");
    }

    @Test
    void aGroupIsAttachedOnceAndLeftByAClose() throws Exception {
        TestDevice.assumeCapability(rig.device, Capability.MULTICAST);
        Gid group = Gid.of(HexFormat.of().parseHex("ff0e0000000000000000000000004321"));
        long objects = TestBackEnd.CURRENT.objects();
        try (QueuePair member = datagrams(rig.farCompletions).build()) {
            member.attachMulticast(group, 0);
            member.attachMulticast(group, 0);
            member.detachMulticast(group, 0);
            assertThatIllegalArgumentException().isThrownBy(() -> member.detachMulticast(group, 0));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> member.attachMulticast(member.endpoint().gid(), 0));
            member.attachMulticast(group, 0);
        }
        assertThat(TestBackEnd.CURRENT.objects()).isEqualTo(objects);
    }
}

package io.verbs4j.internal.umad;

import static io.verbs4j.internal.umad.MockSubnet.answer;
import static io.verbs4j.internal.umad.MockSubnet.handedBack;
import static io.verbs4j.internal.umad.MockSubnet.managedBy;
import static io.verbs4j.internal.umad.MockSubnet.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.model.Gid;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.SubnetManager;
import io.verbs4j.model.SubnetNode;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the simulator cannot show: long answers, lost ones, refusals and a manager that moves. */
final class SaClientTest {
    private final MockSubnet subnet = new MockSubnet();
    private final SaClient client = new SaClient(subnet, Duration.ofMinutes(2));

    private static void assertFails(Throwable failure, Reason reason, String text) {
        assertThat(failure)
                .hasMessageContaining(text)
                .isInstanceOfSatisfying(
                        RdmaException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    private static List<Integer> evenLids(int count) {
        return IntStream.rangeClosed(1, count).mapToObj(i -> 2 * i).toList();
    }

    @Test
    void everyFieldIsReadUnsigned() throws Exception {
        subnet.nodeCount = 24_000;
        assertThat(client.manager()).isEqualTo(new SubnetManager(1, 99, 15, SubnetManager.State.MASTER, 0xffffffffL));
        assertThat(client.node(40_001))
                .contains(new SubnetNode(
                        40_000, SubnetNode.Type.ADAPTER, -40_000, 40_000, 254, 254, 0x2c9, 0xcf08, "nöde 40000"));
        assertThat(client.node(1)).isEmpty();
        PathRecord path = client.pathTo(40_000);
        assertThat(path)
                .isEqualTo(new PathRecord(Gid.NONE, 2, Gid.NONE, 40_000, 0x8001, 5, 2048, 16, 18, 0xf2, 0xc1, 0xabcde));
        assertThat(path.gigabitsPerSecond()).hasValue(100);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 24_000})
    void aTableOfAnyLengthComesInOneAnswer(int count) throws Exception {
        subnet.nodeCount = count;
        assertThat(client.nodes().stream().map(SubnetNode::lid).toList()).isEqualTo(evenLids(count));
        assertThat(subnet.addressed).hasSize(1);
    }

    @Test
    void aTableThatIsCutShortOrTooMuchForTheManagerIsWalkedByLid() throws Exception {
        subnet.nodeCount = 50;
        subnet.script.add(request -> List.of(answer(request, 0, 112, Arrays.copyOf(subnet.nodeTable(), 200))));
        assertThat(client.nodes()).map(SubnetNode::lid).isEqualTo(evenLids(50));
        subnet.script.add(request -> List.of(refusal(request, 0x100)));
        assertThat(client.nodes()).map(SubnetNode::lid).isEqualTo(evenLids(50));
    }

    @ParameterizedTest
    @ValueSource(ints = {SaExchange.LONGEST_ANSWER + 1, -1})
    void anAnswerOverTheLimitIsDroppedUnread(int length) throws Exception {
        subnet.script.add(request -> List.of(new MadPort.TooLong(length)));
        assertFails(catchThrowable(client::nodes), Reason.OTHER, "the limit is 16777216");
        assertThat(client.nodes()).hasSize(3);
    }

    @Test
    void aQueryOutlivesAManagerThatRestartsElsewhere() throws Exception {
        subnet.nodeCount = 1000;
        subnet.states.addAll(List.of(managedBy(0), managedBy(9)));
        ByteBuffer[] first = new ByteBuffer[1];
        subnet.script.add(request -> {
            first[0] = request;
            return List.of(handedBack(request));
        });
        subnet.script.add(request -> List.of(refusal(request, 1))); // busy
        subnet.script.add(request -> List.of(answer(first[0], 0, 112, MockSubnet.node(2)), subnet.goodAnswer(request)));
        assertThat(client.nodes()).hasSize(1000);
        assertThat(subnet.addressed).containsExactly(1, 9, 9);
    }

    @Test
    void afterAHandOverTheNewManagerIsAskedAboutItself() throws Exception {
        subnet.states.add(managedBy(9));
        subnet.script.add(request -> List.of(handedBack(request)));
        assertThat(client.manager().lid()).isEqualTo(9);
    }

    @Test
    void silenceEndsAtTheTimeoutAndTheNextQueryWorks() throws Exception {
        SaClient hasty = new SaClient(subnet, Duration.ofMillis(50));
        subnet.silent = true;
        assertFails(catchThrowable(hasty::nodes), Reason.TIMED_OUT, "in 50 ms: the manager at LID 1 is silent");
        subnet.silent = false;
        assertThat(hasty.nodes()).hasSize(3);
    }

    @Test
    void aPortWithoutAManagerSaysSoAndSendsNothing() {
        subnet.states.addAll(List.of(managedBy(0), new LocalPort(1, 2, MockSubnet.GID, 1, 0, 0)));
        subnet.states.remove();
        assertFails(catchThrowable(client::manager), Reason.PORT_DOWN, "mock0 port 1 is waiting for a subnet manager");
        assertFails(catchThrowable(client::manager), Reason.PORT_DOWN, "mock0 port 1 is down");
        assertThat(subnet.addressed).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "0x300, UNREACHABLE, no path from mock0 port 1 to LID 5",
        "0x100, OUT_OF_RESOURCES, status 0x100",
        "0x700, PERMISSION_DENIED, policy",
        "0x200, OTHER, status 0x200",
        "0x2, UNSUPPORTED, redirects",
        "0xc, UNSUPPORTED, does not know"
    })
    void aRefusalNamesItsCause(int status, Reason reason, String text) {
        subnet.script.add(request -> List.of(refusal(request, status)));
        assertFails(catchThrowable(() -> client.pathTo(5)), reason, text);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aWaitEndsOnACloseOrAnInterrupt(boolean close) throws Exception {
        subnet.silent = true;
        FutureTask<Throwable> query = new FutureTask<>(() -> catchThrowable(client::nodes));
        Thread thread = new Thread(query);
        thread.start();
        assertThat(subnet.asked.await(1, TimeUnit.MINUTES)).isTrue();
        if (close) {
            client.close();
            assertFails(query.get(1, TimeUnit.MINUTES), Reason.CLOSED, "was closed");
            assertThat(subnet.releases).isOne();
            assertThatThrownBy(client::checkOpen).isInstanceOf(IllegalStateException.class);
        } else {
            thread.interrupt();
            assertThat(query.get(1, TimeUnit.MINUTES)).isInstanceOf(InterruptedException.class);
        }
    }

    @Test
    void anyAnswerGivesAValueOrAWordedFailure() {
        Random random = new Random(20);
        int failures = 0;
        for (int round = 0; round < 1500; round++) {
            subnet.script.add(request -> {
                byte[] data = new byte[random.nextInt(4) * 56 + random.nextInt(2) * random.nextInt(56)];
                random.nextBytes(data);
                byte[] bytes = ((MadPort.Mad) answer(request, 0, random.nextInt(16) * 8, data)).bytes();
                int length = random.nextInt(10) == 0 ? 16 + random.nextInt(40) : bytes.length;
                return List.of(new MadPort.Mad(Arrays.copyOf(bytes, length), false));
            });
            int query = round % 3;
            Throwable failure = catchThrowable(() -> assertThat(
                            query == 0 ? client.manager() : query == 1 ? client.nodes() : (Object) client.pathTo(5))
                    .isNotNull());
            if (failure != null) {
                assertFails(failure, Reason.OTHER, "the subnet administrator sent");
                failures++;
            }
        }
        assertThat(failures).isBetween(100, 1400);
    }
}

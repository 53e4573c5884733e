package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.cli.Main;
import io.verbs4j.model.Access;
import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestBackEnd;
import io.verbs4j.support.TestDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Addresses as a kernel has them: of both IP versions, moving about, in other namespaces, and silent. */
@Tag("kernel")
final class AddressesTest {
    private static Optional<GidEntry> entry(Device device, String address) throws Exception {
        Gid gid = Gid.of(InetAddress.getByName(address));
        return device.port(1).gids().stream()
                .filter(each -> each.gid().equals(gid))
                .findFirst();
    }

    @Test
    @Tag("siw")
    void thePortsAddressesAreThoseOfItsInterface() {
        try (Device device = TestDevice.open()) {
            assertThat(device.port(1).addresses())
                    .map(InetAddress::getHostAddress)
                    .containsExactly("192.0.2.1", "fd00:2:0:0:0:0:0:1");
        }
    }

    /** The guest's interface drops every packet. TCP, and so iWARP, would go on trying for two minutes. */
    @Test
    @Tag("siw")
    void aConnectToASilentAddressEndsOnTimeAndHoldsNothingUp() throws Exception {
        long start = System.nanoTime();
        try (ConnectionRig rig = new ConnectionRig()) {
            QueuePair client = rig.newClient();
            CompletableFuture<Connection> silent = client.connectAsync(
                    new InetSocketAddress("192.0.2.9", 18600),
                    ConnectionRig.PATIENT.withTimeout(Duration.ofSeconds(3)));

            rig.exchange(rig.connect());
            assertThat(ConnectionRig.failureOf(silent).reason()).isEqualTo(RdmaException.Reason.TIMED_OUT);
            rig.exchange(rig.connect(client, rig.newServer()));
        }
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofMinutes(1));
    }

    @Test
    void aDatagramToAnIpv6PeerLeavesFromOurIpv6Gid() throws Exception {
        try (ConnectionRig rig = new ConnectionRig()) {
            int ipv6 = entry(rig.device, "fd00:2::1").orElseThrow().index();
            QueuePairBuilder senders =
                    rig.domain.queuePair(rig.clientCompletions).type(QueuePairType.UD);
            QueuePair near = senders.build();
            QueuePair far = rig.domain
                    .queuePair(rig.serverCompletions)
                    .type(QueuePairType.UD)
                    .gidIndex(ipv6)
                    .build();
            far.receives().receive(1, rig.buffer(8, Access.LOCAL_WRITE));
            far.receives().submit();

            near.sends().stage(2, new SendRequest().send().to(near.newAddressHandle(far.endpoint())));
            near.sends().submit();

            Outcomes.awaitSuccess(rig.clientCompletions, 1);
            Outcomes.awaitSuccess(rig.serverCompletions, 1);
            assertThat(near.endpoint().gid().isIpv4()).isTrue();
            assertThatThrownBy(() -> far.newAddressHandle(near.endpoint())).hasMessageContainingAll("IPv4", "gidIndex");
        }
    }

    @Test
    void aQueuePairFollowsItsGidToAnotherIndex() throws Exception {
        String own = "198.51.100.1";
        try (ConnectionRig rig = new ConnectionRig(TestBackEnd.CURRENT.device(1))) {
            int before = entry(rig.device, own).orElseThrow().index();
            List<QueuePair> pairs = List.of(
                    rig.newClient(),
                    rig.domain.queuePair(rig.clientCompletions).gidIndex(before).build());
            pairs.get(0).connect(pairs.get(0).endpoint());
            pairs.get(0).modify(QueuePairAttributes.of(QueuePairState.RESET));
            rig.listener.close();

            change(rig.device, "del", own, "/24");
            change(rig.device, "add", "fd00:3::99", "/64");
            change(rig.device, "add", own, "/24");

            assertThat(entry(rig.device, own).orElseThrow().index()).isNotEqualTo(before);
            RegisteredBuffer buffer = rig.buffer(16, Access.REMOTE_WRITE);
            for (QueuePair pair : pairs) {
                pair.connect(pair.endpoint());
                pair.sends().write(1, buffer, 0, 8, buffer.remote(), 8);
                pair.sends().submit();
                Outcomes.awaitSuccess(rig.clientCompletions, 1);
                assertThat(pair.gid()).isEqualTo(entry(rig.device, own));
            }
            change(rig.device, "del", "fd00:3::99", "/64");
        }
    }

    private static void change(Device device, String how, String address, String prefix) throws Exception {
        Guest.run("ip", "address", how, address + prefix, "dev", "net1");
        Eventually.holds("the GID table", () -> entry(device, address).isPresent() == how.equals("add"));
    }

    @Test
    void aContainersAddressIsNotTheHostsAndTheCommandsPassInsideIt() throws Exception {
        Guest.run("sh", "-ec", """
                ip netns add far; ip link add far0 link net0 type macvlan; ip link set far0 netns far
                ip -n far address add 192.0.2.60/24 dev far0; ip -n far link set far0 up""");
        try (Device device = TestDevice.open()) {
            Eventually.holds(
                    "the namespace's GID", () -> entry(device, "192.0.2.60").isPresent());
            assertThat(entry(device, "192.0.2.60").orElseThrow().isLocal()).isFalse();
            assertThat(device.port(1).addresses())
                    .map(InetAddress::getHostAddress)
                    .doesNotContain("192.0.2.60");

            assertThat(inside("selftest")).contains("nothing is left open");
            assertThat(inside("doctor")).doesNotContain("\"problem\"");
        } finally {
            Guest.run("sh", "-ec", "ip -n far link delete far0; ip netns delete far");
        }
    }

    private static String inside(String command) throws Exception {
        List<String> words = new ArrayList<>(List.of("nsenter", "--net=/run/netns/far"));
        words.addAll(ChildJvm.command(List.of(), Main.class, command, "--json", "-d", TestDevice.NAME));
        try (ChildJvm child = new ChildJvm(words, Map.of())) {
            return Cli.rows(child.finish()).toString();
        }
    }
}

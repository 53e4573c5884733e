package io.verbs4j.windows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.support.ConnectionRig;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.TestDevice;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** NetworkDirect between two processes, which only its stand-in can connect, and the setting that finds it. */
@Tag("windows")
@Tag("networkdirect")
final class TwoProcessTest {
    @TempDir
    Path folder;

    private Map<String, String> audited() {
        return Map.of("NETWORKDIRECT_AUDIT", folder.resolve("audit").toString());
    }

    private void assertNothingWasLeft() throws IOException {
        JsonObject audit = JsonParser.parseString(Files.readString(folder.resolve("audit")))
                .getAsJsonObject();

        assertThat(audit.get("peak_locked_pages").getAsLong()).isPositive();
        assertThat(List.of(
                        audit.get("references").getAsLong(),
                        audit.get("locked_pages").getAsLong()))
                .containsOnly(0L);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"pingpong -n 200", "bw -n 100 --op send", "bw -n 100 --op write", "bw -n 20 -s 1M --op read"})
    void everyByteArrives(String test) throws Exception {
        String command = test.split(" ", -1)[0];
        try (ChildJvm server =
                Cli.start(audited(), command + " --listen --bind 127.0.0.1 -p 0 --timeout 60 -d " + TestDevice.NAME)) {
            assertThat(Cli.rows(Cli.run(Cli.quick(test + " --verify -e -p " + Cli.port(server) + " 127.0.0.1"))))
                    .singleElement()
                    .matches(row -> row.get("verified").getAsBoolean());
            assertThat(server.finish().status()).isZero();
        }
        assertNothingWasLeft();
    }

    @ParameterizedTest
    @ValueSource(strings = {"exit", "halt"})
    void aPeerThatEndsUnderTrafficIsNoticedAndAnExitLeavesNothingRegistered(String ending) throws Exception {
        try (ConnectionRig rig = new ConnectionRig();
                ChildJvm peer = new ChildJvm(
                        List.of(),
                        audited(),
                        Writer.class,
                        Integer.toString(rig.listener.localAddress().getPort()),
                        ending)) {
            RegisteredBuffer target = rig.buffer(1 << 20, Access.REMOTE_WRITE);
            ConnectionRequest request = rig.listener
                    .nextRequest(TestDevice.PATIENCE.multipliedBy(3))
                    .orElseThrow();
            Connection connection = request.accept(
                    rig.newServer(),
                    ConnectionRig.PATIENT.withPrivateData(target.remote().toBytes()));

            assertThat(peer.finish().status()).isEqualTo(3);
            assertThat(connection.awaitDisconnect(TestDevice.PATIENCE)).isTrue();
            assertThat(target.getLong((1 << 20) - 8)).isEqualTo(42);
        }
        if (ending.equals("exit")) {
            assertNothingWasLeft();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"nowhere.dll", "kernel32.dll"})
    void aSettingThatNamesNoProviderIsExplained(String path) {
        System.setProperty("verbs4j.networkdirect", path);
        try {
            assertThatThrownBy(TestDevice::open)
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContaining("cannot load " + path);
        } finally {
            System.clearProperty("verbs4j.networkdirect");
        }
    }

    /** Writes to its peer without pause, and ends while it does. */
    static final class Writer {
        public static void main(String[] arguments) throws Exception {
            ConnectionRig rig = new ConnectionRig();
            QueuePair pair = rig.newClient();
            RemoteBuffer target = RemoteBuffer.fromBytes(
                    pair.connect(new InetSocketAddress(rig.host, Integer.parseInt(arguments[0])), ConnectionRig.PATIENT)
                            .privateData());
            RegisteredBuffer source = rig.buffer(1 << 20);
            source.putLong((1 << 20) - 8, 42);
            CountDownLatch flowing = new CountDownLatch(10);
            Thread writer = new Thread(new FutureTask<>(() -> {
                while (true) {
                    pair.sends().write(0, source, 0, 1 << 20, target, 0);
                    pair.sends().submit();
                    Outcomes.awaitSuccess(rig.clientCompletions, 1);
                    flowing.countDown();
                }
            }));
            writer.setDaemon(true);
            writer.start();
            flowing.await();
            if (arguments[1].equals("halt")) {
                Runtime.getRuntime().halt(3);
            }
            System.exit(3);
        }
    }
}

package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.AddressHandle;
import io.verbs4j.Connection;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.contract.message.Conversation;
import io.verbs4j.model.Access;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairType;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Host B of {@code .ci/two-hosts}. Its main method runs there, and the tests on host A call the rest. Jobs and results
 * travel through a folder that both guests share, so they get through while the cable is down.
 */
public final class OtherHost {
    public static final String ADDRESS = "192.0.2.2";

    private static final Path MEET = Path.of("/meet");
    private static final String SEPARATOR = "\0";
    private static final AtomicInteger JOBS = new AtomicInteger();

    public enum Kind {
        /** A shell command. */
        SHELL,
        /** The words of the command line, run in host B's JVM. */
        CLI,
        /** A class and its arguments, run in host B's JVM. */
        MAIN,
        /** A port: accepts one connection there, and lets it write to the buffer that the private data describes. */
        TARGET,
        /** A port: plays the server of each {@link Conversation} there. */
        CONVERSATIONS,
        /** A multicast group, which gets ten datagrams. */
        MULTICAST
    }

    /** A job that has been started. */
    public record Job(int number) {
        public ChildJvm.Result finish() throws Exception {
            Path file = MEET.resolve("result." + number);
            long deadline = System.nanoTime() + Duration.ofMinutes(2).toNanos();
            while (!Files.exists(file)) {
                assertThat(System.nanoTime() - deadline)
                        .as("waiting for host B")
                        .isNegative();
                Thread.sleep(50);
            }
            String[] parts = Files.readString(file).split(SEPARATOR, -1);
            return new ChildJvm.Result(Integer.parseInt(parts[0]), parts[1], parts[2]);
        }

        /** Waits for a job that must succeed, and returns what it printed. */
        public String output() throws Exception {
            ChildJvm.Result result = finish();
            assertThat(result.status()).as("%s", result).isZero();
            return result.out();
        }
    }

    private OtherHost() {}

    public static Job start(Kind kind, String argument) throws IOException {
        int number = JOBS.getAndIncrement();
        publish("job." + number, kind + SEPARATOR + argument);
        return new Job(number);
    }

    public static String run(String command) throws Exception {
        return start(Kind.SHELL, command).output();
    }

    /** Waits until something on host B listens on a port, by TCP or through the connection manager. */
    public static void awaitListener(int port) throws Exception {
        run("until (ss -ltn; rdma resource show cm_id state LISTEN) | grep -q ':" + port + " '; do sleep 0.3; done");
    }

    private static void publish(String name, String text) throws IOException {
        Files.move(
                Files.writeString(MEET.resolve(name + ".part"), text),
                MEET.resolve(name),
                StandardCopyOption.ATOMIC_MOVE);
    }

    public static void main(String[] arguments) throws Exception {
        while (!Files.exists(MEET.resolve("done"))) {
            Path file = MEET.resolve("job." + JOBS.get());
            if (Files.exists(file)) {
                String[] job = Files.readString(file).split(SEPARATOR, -1);
                int number = JOBS.getAndIncrement();
                new Thread(() -> answer(number, Kind.valueOf(job[0]), job[1])).start();
            } else {
                Thread.sleep(100);
            }
        }
        Runtime.getRuntime().halt(0);
    }

    private static void answer(int number, Kind kind, String argument) {
        ChildJvm.Result result;
        try {
            result = perform(kind, argument);
        } catch (Exception | AssertionError e) {
            result = new ChildJvm.Result(1, "", e.toString());
        }
        try {
            publish("result." + number, result.status() + SEPARATOR + result.out() + SEPARATOR + result.err());
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private static ChildJvm.Result perform(Kind kind, String argument) throws Exception {
        return switch (kind) {
            case SHELL -> execute(List.of("sh", "-ec", argument));
            case CLI -> Cli.run(argument);
            case MAIN -> {
                runMain(argument);
                yield new ChildJvm.Result(0, "", "");
            }
            case TARGET -> beTarget(Integer.parseInt(argument));
            case CONVERSATIONS -> converse(Integer.parseInt(argument));
            case MULTICAST -> sendTo(Gid.of(InetAddress.getByName(argument)));
        };
    }

    /** Runs a program on this host, in this JVM. It need not be on the class path that the tests are compiled with. */
    public static void runMain(String command) throws ReflectiveOperationException {
        String[] words = command.split(" ", -1);
        Class.forName(words[0]).getMethod("main", String[].class).invoke(null, (Object)
                Arrays.copyOfRange(words, 1, words.length));
    }

    private static ChildJvm.Result execute(List<String> command) throws Exception {
        try (ChildJvm child = new ChildJvm(command, Map.of())) {
            return child.finish();
        }
    }

    private static ChildJvm.Result beTarget(int port) throws Exception {
        try (ConnectionRig rig = new ConnectionRig()) {
            Listener listener = rig.device.listen(new InetSocketAddress(rig.host, port));
            byte[] offer = rig.buffer(4096, Access.REMOTE_WRITE, Access.REMOTE_READ)
                    .remote()
                    .toBytes();
            Connection connection = listener.nextRequest(TestDevice.PATIENCE)
                    .orElseThrow()
                    .accept(rig.newServer(), ConnectionRig.PATIENT.withPrivateData(offer));
            return new ChildJvm.Result(0, "ended: " + connection.awaitDisconnect(Duration.ofMinutes(2)), "");
        }
    }

    private static ChildJvm.Result converse(int port) throws Exception {
        try (MessageRig rig = new MessageRig(options -> options, port)) {
            for (int left = Conversation.values().length; left > 0; left--) {
                Conversation.serve(rig);
            }
        }
        return new ChildJvm.Result(0, "", "");
    }

    private static ChildJvm.Result sendTo(Gid group) throws Exception {
        try (Rig rig = new Rig()) {
            QueuePair sender = rig.domain
                    .queuePair(rig.nearCompletions)
                    .type(QueuePairType.UD)
                    .build();
            AddressHandle handle = sender.newMulticastHandle(group, 0);
            RegisteredBuffer buffer = rig.random(64);
            for (int token = 0; token < 10; token++) {
                sender.sends()
                        .stage(
                                token,
                                new SendRequest().send().add(buffer, 0, 64).to(handle));
            }
            sender.sends().submit();
            Outcomes.awaitSuccess(rig.nearCompletions, 10);
            return new ChildJvm.Result(0, "", "");
        }
    }
}

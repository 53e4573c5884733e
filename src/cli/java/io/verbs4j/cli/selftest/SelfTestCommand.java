package io.verbs4j.cli.selftest;

import com.google.gson.JsonObject;
import io.verbs4j.Checkpoint;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.DeviceChoice;
import io.verbs4j.cli.common.DeviceOptions;
import io.verbs4j.cli.common.Output;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.Operation;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code verbs4j selftest}. The second pass shows that a device still works after all of it was closed. */
@Command(
        name = "selftest",
        description = "Connects, checks send, write, read and atomics byte for byte, and looks for leaks.")
public final class SelfTestCommand implements Callable<Integer> {
    private static final int PASSES = 2;
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    @Mixin
    private DeviceOptions options = new DeviceOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws InterruptedException {
        DeviceChoice choice = options.choose(output);
        for (int number = 1; number <= PASSES; number++) {
            Checkpoint start = PinnedMemory.checkpoint();
            Pass pass = new Pass(choice, number, output);
            try (Device device = choice.open()) {
                pass.run(device);
            }
            if (!start.leftOpen().isEmpty()) {
                throw new CommandFailure("the test left open: " + String.join("; ", start.leftOpen()));
            }
            pass.passed("close", "nothing is left open or pinned");
        }
        output.text(choice.name() + " passed.");
        return 0;
    }

    private record Pass(DeviceChoice choice, int number, Output output) {
        void run(Device device) throws InterruptedException {
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(8);
            QueuePairBuilder builder =
                    choice.applyTo(domain.queuePair(completions)).sendDepth(2).receiveDepth(2);
            QueuePair near = builder.build();
            QueuePair far = builder.build();
            passed("connect", connect(device, near, far));
            boolean atomics = device.supports(Capability.ATOMICS);
            Access[] rights = {
                Access.REMOTE_READ, Access.REMOTE_WRITE, atomics ? Access.REMOTE_ATOMIC : Access.LOCAL_WRITE
            };
            RegisteredBuffer local = domain.allocate(
                            "selftest", Transfers.BUFFER_BYTES, DeviceChoice.readTargetAccess(device))
                    .buffer();
            RegisteredBuffer remote =
                    domain.allocate("selftest", Transfers.BUFFER_BYTES, rights).buffer();
            Transfers transfers = new Transfers(near, far, completions, local, remote, TIMEOUT);
            for (Operation operation : List.of(Operation.SEND, Operation.WRITE, Operation.READ)) {
                passed(Output.word(operation), transfers.copy(operation));
            }
            print("atomics", atomics ? "ok" : "skipped", atomics ? transfers.atomics() : "the device has none");
        }

        /** Connects by address, unless the port has none: InfiniBand's GIDs are not IP addresses. */
        private String connect(Device device, QueuePair near, QueuePair far) throws InterruptedException {
            if (choice.findAddress(device).isEmpty() && device.supports(Capability.CONNECT_BY_ENDPOINT)) {
                near.connect(far.endpoint());
                far.connect(near.endpoint());
                return "by endpoint, since the port has no IP address";
            }
            try (Listener listener = device.listen(new InetSocketAddress(choice.address(device), 0))) {
                CompletableFuture<Connection> attempt =
                        near.connectAsync(listener.localAddress(), ConnectOptions.defaults());

                try {
                    listener.accept(far, TIMEOUT);
                } finally {
                    awaitClient(attempt);
                }
                return "by address, at " + listener.localAddress().getAddress().getHostAddress();
            }
        }

        /** Throws the client's failure, which names the cause where the listener only times out. */
        private static void awaitClient(CompletableFuture<Connection> attempt) throws InterruptedException {
            try {
                attempt.get();
            } catch (ExecutionException e) {
                throw new CommandFailure(CommandFailure.describe(Objects.requireNonNull(e.getCause())), e);
            }
        }

        void passed(String check, String detail) {
            print(check, "ok", detail);
        }

        private void print(String check, String status, String detail) {
            JsonObject json = new JsonObject();
            json.addProperty("device", choice.name());
            json.addProperty("pass", number);
            json.addProperty("check", check);
            json.addProperty("status", status);
            json.addProperty("detail", detail);
            output.json(json);
            output.text(String.format(Locale.ROOT, "pass %d  %-7s %-8s %s", number, status, check, detail));
        }
    }
}

package io.verbs4j.cli.live;

import com.sun.tools.attach.AttachNotSupportedException;
import com.sun.tools.attach.VirtualMachine;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Host;
import io.verbs4j.internal.base.Deadline;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import javax.management.JMException;
import javax.management.MBeanServerConnection;
import javax.management.ObjectName;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/** The management beans of another process on this host. It is reached as {@code jconsole} does, by the JDK's attach mechanism. */
final class TargetJvm implements AutoCloseable {
    /** A program publishes its beans a second after it opens its first device. */
    private static final Duration PUBLISHING = Duration.ofSeconds(5);

    private static final long SIGQUIT_BIT = 1 << 2;
    private static final Pattern BACK_END = Pattern.compile("libibverbs|libsoftverbs");

    private final long pid;
    private final JMXConnector connector;

    private TargetJvm(long pid, JMXConnector connector) {
        this.pid = pid;
        this.connector = connector;
    }

    @SuppressWarnings("BanJNDI") // the address is that of a process of this user, which could run any code as this user
    static TargetJvm attach(long pid) throws IOException {
        if (pid < 1) {
            throw CommandFailure.usage("PID must be a process's number, not " + pid);
        }
        if (ProcessHandle.of(pid).isEmpty()) {
            throw new CommandFailure("there is no process " + pid + "; it may have ended");
        }
        if (Files.exists(Path.of("/proc/self/maps"))) {
            checkOnLinux(pid);
        }
        if (ModuleLayer.boot().findModule("jdk.attach").isEmpty()) {
            throw new CommandFailure("this Java lacks the module jdk.attach; run the command with a JDK");
        }
        return new TargetJvm(pid, JMXConnectorFactory.connect(new JMXServiceURL(Attaching.connectorAddress(pid))));
    }

    /** Apart, so that the checks above run where the JDK's classes are missing. */
    private static final class Attaching {
        private Attaching() {}

        static String connectorAddress(long pid) {
            try {
                VirtualMachine machine = VirtualMachine.attach(Long.toString(pid));
                try {
                    return machine.startLocalManagementAgent();
                } finally {
                    machine.detach();
                }
            } catch (AttachNotSupportedException | IOException e) {
                throw new CommandFailure("cannot attach to process " + pid + ": " + e.getMessage(), e);
            }
        }
    }

    /** Attaching sends SIGQUIT, which ends a process that is no JVM. So nothing is sent unless this finds one with verbs4j. */
    private static void checkOnLinux(long pid) throws IOException {
        // Root could attach, but would then deserialize what a less trusted process sends.
        Optional<String> user = status(pid, "Uid");
        if (user.isPresent() && !user.equals(status(ProcessHandle.current().pid(), "Uid"))) {
            String owner = Files.getOwner(Path.of("/proc/" + pid)).getName();
            throw new CommandFailure(
                    "process " + pid + " belongs to another user, " + owner + "; run the command as that user");
        }
        String maps;
        try {
            maps = Files.readString(Path.of("/proc/" + pid + "/maps"), StandardCharsets.ISO_8859_1);
        } catch (NoSuchFileException e) {
            throw new CommandFailure("there is no process " + pid + "; it may have ended", e);
        } catch (AccessDeniedException e) {
            throw new CommandFailure(
                    "process " + pid + " does not let its own user look into it; it may have capabilities", e);
        }
        if (!maps.contains("libjvm.so")) {
            throw new CommandFailure("process " + pid + " is not a JVM, so it has no verbs4j");
        }
        if (!BACK_END.matcher(maps).find()) {
            throw new CommandFailure("process " + pid + " does not use verbs4j, or has not yet opened a device");
        }
        boolean catchesSignal = (Long.parseUnsignedLong(status(pid, "SigCgt").orElse("0"), 16) & SIGQUIT_BIT) != 0;
        if (!catchesSignal && !Files.exists(Path.of("/proc/" + pid + "/root/tmp/.java_pid" + pid))) {
            throw new CommandFailure("process " + pid + " does not take requests to attach; start it without -Xrs");
        }
    }

    private static Optional<String> status(long pid, String field) {
        return Host.status(Long.toString(pid), field);
    }

    /** Returns the bytes of {@code VmPin}, where the system has it. */
    Optional<Long> kernelPinnedBytes() {
        return Host.kernelPinnedBytes(Long.toString(pid));
    }

    MBeanServerConnection server() throws IOException {
        return connector.getMBeanServerConnection();
    }

    /** Returns the library's beans of a type: one for each copy of the library in the process. */
    List<ObjectName> beans(String type) throws IOException, JMException, InterruptedException {
        for (long deadline = Deadline.after(PUBLISHING); Deadline.nanosLeft(deadline) > 0; Thread.sleep(100)) {
            if (!server().queryNames(new ObjectName("io.verbs4j:type=PinnedMemory,*"), null)
                    .isEmpty()) {
                if (server().queryNames(new ObjectName("io.verbs4j:type=Counters,*"), null)
                        .isEmpty()) {
                    throw new CommandFailure(
                            "process " + pid + " has a verbs4j older than 0.2.0; jconsole shows its ledger");
                }
                return server().queryNames(new ObjectName("io.verbs4j:type=" + type + ",*"), null).stream()
                        .sorted()
                        .toList();
            }
        }
        throw new CommandFailure(
                "process " + pid + " has no device open through verbs4j, or runs with -Dverbs4j.monitor=false");
    }

    /** Words the failure of a call to the process. */
    CommandFailure lost(Exception cause) {
        return new CommandFailure("process " + pid + " has ended, or has closed its last device", cause);
    }

    @Override
    public void close() {
        try {
            connector.close();
        } catch (IOException gone) {
            // A process that has ended needs no goodbye.
        }
    }
}

package io.verbs4j.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.model.Access;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Guest;
import io.verbs4j.support.TestBackEnd;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A removal as on mlx5, whose driver cuts a process off from the device, so that every later command fails with EIO.
 * Soft-RoCE cannot do that, so a preloaded {@code ioctl} fails the commands of the real libibverbs once the device has gone.
 */
@Tag("kernel")
final class DisassociationTest {
    private static final String SHIM = """
            #include <errno.h>
            #include <stdlib.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int ioctl(int fd, unsigned long request, void *argument) {
              int is_rdma = (request >> 8 & 0xff) == 0x1b;
              if (!is_rdma || !access(getenv("DEVICE_ENTRY"), F_OK)) return syscall(SYS_ioctl, fd, request, argument);
              errno = EIO;
              return -1;
            }
            """;

    @Test
    void aCloseAfterTheRemovalLeavesNoDescriptor(@TempDir Path folder) throws Exception {
        String library = folder.resolve("shim.so").toString();
        Guest.run(
                "cc",
                "-shared",
                "-fPIC",
                "-o",
                library,
                Files.writeString(folder.resolve("shim.c"), SHIM).toString());
        String name = TestBackEnd.CURRENT.device(1);
        String entry = Guest.run("sh", "-c", "dirname $(grep -lx " + name + " /sys/class/infiniband_verbs/*/ibdev)")
                .strip();
        try {
            ChildJvm.Result result = ChildJvm.run(
                    List.of(), Map.of("LD_PRELOAD", library, "DEVICE_ENTRY", entry), DisassociationTest.class, name);

            assertThat(result.status()).as("%s", result).isZero();
            assertThat(result.out()).contains(" -> ").doesNotContain("infiniband");
        } finally {
            TestBackEnd.CURRENT.setPresent(1, true);
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (Device device = Rdma.open(arguments[0])) {
            for (int i = 0; i < 4; i++) {
                device.newProtectionDomain()
                        .queuePair(device.newCompletionQueue(128))
                        .build()
                        .domain()
                        .allocate(8, Access.LOCAL_WRITE);
            }
            Guest.run("rdma", "link", "delete", arguments[0]);
            Eventually.holds("the removal", () -> !device.isOpen());
        }
        System.out.println(
                Guest.run("ls", "-l", "/proc/" + ProcessHandle.current().pid() + "/fd/"));
    }
}

package io.verbs4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.model.RdmaException;
import io.verbs4j.testing.SoftwareDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each fault of a host, on a folder that plays its files. The software device plays the NIC {@code nic0}. */
final class DoctorTest {
    private static final String NODE = "dev/infiniband/uverbs0";

    @TempDir
    Path root;

    private boolean permitted = true;
    private RdmaException.Reason refusal;

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text);
    }

    private void addNic() throws IOException {
        write("sys/class/infiniband/nic0/parent", "eth 1;x");
        write("sys/class/infiniband_verbs/uverbs0/ibdev", "nic0\n");
        write(NODE, "");
        write("proc/self/limits", "Max locked memory         unlimited            unlimited            bytes\n");
    }

    private LinuxHost host() {
        return new LinuxHost(new HostFiles(root, file -> permitted));
    }

    private Doctor.Diagnosis examine() {
        Library library = new Library() {
            @Override
            public List<String> hardware() {
                return List.of();
            }

            @Override
            public Device open(String name) {
                if (name.equals("soft0") || (name.equals("nic0") && refusal == null)) {
                    return Rdma.open(name.equals("nic0") ? "soft1" : name);
                }
                throw new RdmaException(
                        refusal == null ? RdmaException.Reason.NO_DEVICE : refusal, "refused by the test");
            }
        };
        return new Doctor(host(), library).examine(null);
    }

    private void assertOnlyProblem(String check, String text) {
        Doctor.Diagnosis diagnosis = examine();
        assertThat(diagnosis.healthy()).isFalse();
        assertThat(diagnosis.findings())
                .filteredOn(finding -> finding.status() == Finding.Status.PROBLEM)
                .singleElement()
                .satisfies(finding -> {
                    assertThat(finding.check()).isEqualTo(check);
                    assertThat(finding.message() + finding.fix()).contains(text);
                });
    }

    @Test
    void aSoundHostHasNothingToMend() throws IOException {
        addNic();
        Doctor.Diagnosis diagnosis = examine();
        assertThat(diagnosis.hardware()).containsExactly("nic0");
        assertThat(diagnosis.findings()).allMatch(finding -> finding.status() == Finding.Status.OK);
        assertThat(host().hasAdapter()).isTrue();
    }

    @Test
    void aHostWithoutANicIsHealthyAndIsOfferedSoftRoce() throws IOException {
        write("sys/class/net/enp3s0/type", "1");
        write("sys/class/net/enp3s0/operstate", "up");
        write("sys/bus/pci/devices/0000:03:00.0/uevent", "DRIVER=ice\n");
        Doctor.Diagnosis diagnosis = examine();
        assertThat(diagnosis.healthy()).isTrue();
        assertThat(diagnosis.findings().toString()).contains("type rxe netdev enp3s0", "modprobe irdma");
        assertThat(host().hasAdapter()).isFalse();
    }

    @Test
    void anInfiniBandCardLacksItsDriver() throws IOException {
        write("sys/bus/pci/devices/0000:03:00.0/uevent", "DRIVER=mlx5_core\n");
        write("sys/bus/pci/devices/0000:03:00.0/class", "0x020700\n");
        assertOnlyProblem("kernel_driver", "modprobe mlx5_ib");
        assertThat(host().hasAdapter()).isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "sys/class/infiniband_verbs/uverbs0/ibdev, , kernel_driver, modprobe ib_uverbs",
        NODE + ", , device_node, udevadm trigger",
        NODE + ", .dockerenv, device_node, --device /dev/infiniband"
    })
    void aFileIsMissing(String missing, String added, String check, String fix) throws IOException {
        addNic();
        Files.delete(root.resolve(missing));
        if (added != null) {
            write(added, "");
        }
        assertOnlyProblem(check, fix);
    }

    @Test
    void theNodeIsForbidden() throws IOException {
        addNic();
        permitted = false;
        assertOnlyProblem("permission", "chmod a+rw /" + NODE);
    }

    @ParameterizedTest
    @CsvSource({
        "NO_LIBRARY, library, refused by the test",
        "NO_DEVICE, provider, ibverbs-providers",
        "PERMISSION_DENIED, permission, SELinux",
        "OTHER, device, refused by the test"
    })
    void theDeviceDoesNotOpen(RdmaException.Reason reason, String check, String text) throws IOException {
        addNic();
        refusal = reason;
        assertOnlyProblem(check, text);
    }

    @Test
    void thePortIsDownAndItsFixIsSafeToPaste() throws IOException {
        addNic();
        SoftwareDevice.setPortUp("soft1", false);
        try {
            assertOnlyProblem("port_state", "ip link set 'eth 1;x' up");
        } finally {
            SoftwareDevice.reset();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "0000000000000000, 0 0 4294967295, WARNING",
        "0000000000004000, 0 0 4294967295, OK",
        "0000000000004000, 0 100000 65536, WARNING"
    })
    void aLowMemlockLimitCountsUnlessTheCapabilityDoes(String capabilities, String users, Finding.Status status)
            throws IOException {
        write("proc/self/limits", "Max locked memory         65536                65536                bytes\n");
        write("proc/self/status", "CapEff:\t" + capabilities + "\n");
        write("proc/self/uid_map", users);
        assertThat(host().memlock().status()).isEqualTo(status);
    }

    @Test
    void theConnectionManagersNodeIsMissingOrForbidden() throws IOException {
        assertThat(host().connectionManagerFix()).containsExactly("$ sudo modprobe rdma_ucm");
        write("dev/infiniband/rdma_cm", "");
        assertThat(host().connectionManagerFix()).isEmpty();
        permitted = false;
        assertThat(host().connectionManagerFix()).containsExactly("$ sudo chmod a+rw /dev/infiniband/rdma_cm");
    }
}

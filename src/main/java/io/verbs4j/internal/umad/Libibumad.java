package io.verbs4j.internal.umad;

import static io.verbs4j.internal.umad.MadConstants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.NativeSupport;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.umad.MadLayouts.UmadPort;
import io.verbs4j.model.Gid;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A port through libibumad, whose calls return a negative error number. */
final class Libibumad implements MadPort {
    /** The queue pair that takes every MAD but the subnet manager's own. */
    private static final int GENERAL_SERVICES = 1;

    private static @Nullable SharedLibrary loaded;

    private final SharedLibrary library = library();
    private final String device;
    private final int number;
    private int descriptor = -1;
    private int agent;

    /** The size of the header that the library puts before each MAD. It is known once a port is open. */
    private int header;

    /** Without a name, or with port 0, libibumad prefers an active InfiniBand port. */
    Libibumad(@Nullable String name, int port) {
        ByteBuffer found = read(name, port, Function.identity());
        device = name != null ? name : SaRecords.text(found, UmadPort.CA_NAME, UMAD_CA_NAME_LEN);
        number = found.getInt(UmadPort.PORTNUM);
        String link = SaRecords.text(found, UmadPort.LINK_LAYER, UMAD_CA_NAME_LEN);
        if (!link.equals("InfiniBand") && !link.equals("IB")) {
            throw new RdmaException(
                    Reason.UNSUPPORTED,
                    this + " has no subnet administrator: its link layer is " + link + ", not InfiniBand");
        }
        open();
    }

    private static synchronized SharedLibrary library() {
        if (loaded == null) {
            NativeSupport.require();
            if (NativeSupport.isWindows()) {
                throw new RdmaException(Reason.UNSUPPORTED, "the subnet administrator can be asked only on Linux");
            }
            try {
                SharedLibrary library = new SharedLibrary("libibumad.so.3");
                library.callInt("umad_init");
                loaded = library;
            } catch (UnsatisfiedLinkError e) {
                throw new RdmaException(
                        Reason.NO_LIBRARY, e.getMessage() + ". Install the package libibumad3 or libibumad", e);
            }
        }
        return loaded;
    }

    private static Object cString(@Nullable String text) {
        return text == null ? (Object) 0L : (text + "\0").getBytes(StandardCharsets.UTF_8);
    }

    /** The struct's P_Key table exists only while the reader runs. */
    private <T> T read(@Nullable String name, int port, Function<ByteBuffer, T> reader) {
        byte[] struct = new byte[UmadPort.SIZE];
        int result = library.callInt("umad_get_port", cString(name), port, struct);
        if (result < 0) {
            throw new RdmaException(
                    Reason.NO_DEVICE,
                    (name == null ? "this host" : name) + " has no InfiniBand port" + (port == 0 ? "" : " " + port)
                            + " (umad_get_port). Only InfiniBand has a subnet administrator; RoCE, iWARP and the"
                            + " software device have none. `verbs4j devices` lists the ports");
        }
        try {
            return reader.apply(ByteBuffer.wrap(struct).order(ByteOrder.nativeOrder()));
        } finally {
            library.callInt("umad_release_port", (Object) struct);
        }
    }

    private void open() {
        int opened = library.callInt("umad_open_port", cString(device), number);
        if (opened < 0) {
            // The result says EIO whatever kept the device file shut.
            int errno = SharedLibrary.errno();
            throw errno == Errno.EACCES || errno == Errno.EPERM
                    ? new RdmaException(
                            Reason.PERMISSION_DENIED,
                            Errno.message("umad_open_port", toString(), errno)
                                    + ". Run as root, or get access to /dev/infiniband/umad*")
                    : new RdmaException(
                            Reason.NO_DEVICE,
                            Errno.message("umad_open_port", toString(), errno != 0 ? errno : -opened)
                                    + ". Load the module ib_umad, and give a container /dev/infiniband/umad*");
        }
        // With an RMPP version the kernel joins the segments of a long answer. Without methods, only answers come.
        agent = library.callInt(
                "umad_register", opened, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION, 0L);
        if (agent < 0) {
            RdmaException failure = failure("umad_register", agent);
            library.callInt("umad_close_port", opened);
            throw failure;
        }
        descriptor = opened;
        header = library.callInt("umad_size");
    }

    private RdmaException failure(String call, int result) {
        int errno = SharedLibrary.errno();
        return Errno.failure(call, toString(), errno != 0 ? errno : -result);
    }

    @Override
    public String device() {
        return device;
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public LocalPort state() {
        return read(device, number, port -> {
            byte[] gid = new byte[16];
            port.get(UmadPort.GID_PREFIX, gid, 0, 8).get(UmadPort.PORT_GUID, gid, 8, 8);
            return new LocalPort(
                    port.getInt(UmadPort.STATE),
                    port.getInt(UmadPort.BASE_LID),
                    Gid.of(gid),
                    port.getInt(UmadPort.SM_LID),
                    port.getInt(UmadPort.SM_SL),
                    defaultPartition(port));
        });
    }

    private static int defaultPartition(ByteBuffer port) {
        Pointer keys = new Pointer(port.getLong(UmadPort.PKEYS));
        for (int index = 0; index < port.getInt(UmadPort.PKEYS_SIZE); index++) {
            if ((keys.getShort(2L * index) & PARTITION_BITS) == DEFAULT_PARTITION) {
                return index;
            }
        }
        return 0;
    }

    @Override
    public void send(byte[] request, LocalPort from, int timeoutMillis) {
        if (descriptor < 0) {
            open();
        }
        byte[] buffer = new byte[header + request.length];
        System.arraycopy(request, 0, buffer, header, request.length);
        library.callInt(
                "umad_set_addr", buffer, from.managerLid(), GENERAL_SERVICES, from.managerServiceLevel(), UMAD_QKEY);
        library.callInt("umad_set_pkey", buffer, from.partitionIndex());
        int result = library.callInt("umad_send", descriptor, agent, buffer, request.length, timeoutMillis, 0);
        if (result < 0) {
            throw failure("umad_send", result);
        }
    }

    @Override
    public Arrival receive(int room) {
        int result = library.callInt("umad_poll", descriptor, 0);
        if (result == -Errno.ETIMEDOUT || (result < 0 && SharedLibrary.errno() == Errno.EINTR)) {
            return new Nothing();
        }
        byte[] buffer = new byte[header + room];
        int[] length = {room};
        result = library.callInt("umad_recv", descriptor, buffer, length, 0);
        if (result == -Errno.ENOSPC) {
            return new TooLong(length[0]);
        }
        if (result == -Errno.EAGAIN) {
            return new Nothing();
        }
        if (result < 0) {
            throw failure("umad_recv", result);
        }
        return new Mad(
                Arrays.copyOfRange(buffer, header, header + length[0]),
                library.callInt("umad_status", (Object) buffer) != 0);
    }

    @Override
    public void release() {
        if (descriptor >= 0) {
            library.callInt("umad_close_port", descriptor);
            descriptor = -1;
        }
    }

    @Override
    public String toString() {
        return device + " port " + number;
    }
}

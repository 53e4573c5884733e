package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.os.WindowsKernel;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the providers' DLLs: those that a setting names, or else those in Winsock's catalog. */
final class NdCatalog {
    private static final String PROPERTY = "verbs4j.networkdirect";
    private static final String VARIABLE = "VERBS4J_NETWORKDIRECT";

    private static final int WINSOCK_VERSION = 0x0202; // C: MAKEWORD(2, 2)
    private static final int STARTUP_SIZE = 408; // C: sizeof(WSADATA)
    private static final int NO_ROOM = 10055; // C: WSAENOBUFS
    private static final int PATH_CHARACTERS = 260; // C: MAX_PATH
    private static final int ENTRY_SIZE = 628; // C: sizeof(WSAPROTOCOL_INFOW)
    private static final int SERVICE_FLAGS = 0; // C: WSAPROTOCOL_INFOW.dwServiceFlags1
    private static final int PROVIDER_FLAGS = 16; // C: WSAPROTOCOL_INFOW.dwProviderFlags
    private static final int PROVIDER_ID = 20; // C: WSAPROTOCOL_INFOW.ProviderId
    private static final int ID_SIZE = 16; // C: sizeof(GUID)
    private static final int VERSION = 72; // C: WSAPROTOCOL_INFOW.iVersion
    private static final int FAMILY = 76; // C: WSAPROTOCOL_INFOW.iAddressFamily
    private static final int SOCKET_TYPE = 88; // C: WSAPROTOCOL_INFOW.iSocketType
    private static final int PROTOCOL = 92; // C: WSAPROTOCOL_INFOW.iProtocol
    private static final int PROTOCOL_OFFSET = 96; // C: WSAPROTOCOL_INFOW.iProtocolMaxOffset
    // C: XP1_GUARANTEED_DELIVERY | XP1_GUARANTEED_ORDER | XP1_MESSAGE_ORIENTED | XP1_CONNECT_DATA
    private static final int ND_SERVICES = 0x8E;
    private static final int ND_PROVIDER = 0x14; // C: PFL_HIDDEN | 0x10

    /** A provider's DLL, and the id to ask it with. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Entry(String path, byte[] id) {}

    private NdCatalog() {}

    static List<Entry> entries() {
        String named = System.getProperty(PROPERTY, System.getenv(VARIABLE));
        if (named != null && !named.isBlank()) {
            return Stream.of(named.split(";"))
                    .map(path -> new Entry(path.strip(), new byte[ID_SIZE]))
                    .toList();
        }
        SharedLibrary winsock = new SharedLibrary("ws2_32");
        check("WSAStartup", winsock.callInt("WSAStartup", WINSOCK_VERSION, new byte[STARTUP_SIZE]));
        try {
            return providerIds(protocols(winsock)).stream()
                    .map(id -> new Entry(path(winsock, id), id))
                    .toList();
        } finally {
            winsock.callInt("WSACleanup");
        }
    }

    static RdmaException missing() {
        return new RdmaException(
                Reason.NO_LIBRARY,
                "no NetworkDirect 2 provider is installed. Install the adapter's driver with NetworkDirect, or name a provider's DLL in "
                        + VARIABLE);
    }

    private static void check(String call, int error) {
        if (error != 0) {
            throw new RdmaException(
                    Reason.NO_LIBRARY,
                    call + " failed for the list of NetworkDirect providers: Windows error " + error);
        }
    }

    /** Returns an array of {@code WSAPROTOCOL_INFOW}. {@code WSAEnumProtocols} would leave out the hidden entries. */
    private static byte[] protocols(SharedLibrary winsock) {
        int[] size = {ENTRY_SIZE};
        while (true) {
            byte[] entries = new byte[size[0]];
            int[] error = {0};
            int count = winsock.callInt("WSCEnumProtocols", 0L, entries, size, error);
            if (count >= 0) {
                return Arrays.copyOf(entries, count * ENTRY_SIZE);
            }
            check("WSCEnumProtocols", error[0] == NO_ROOM ? 0 : error[0]);
        }
    }

    /** A provider has an entry for each address family, and may have some for version 1. */
    static List<byte[]> providerIds(byte[] protocols) {
        ByteBuffer all = ByteBuffer.wrap(protocols).order(ByteOrder.LITTLE_ENDIAN);
        return IntStream.iterate(0, at -> at < protocols.length, at -> at + ENTRY_SIZE)
                .filter(at -> (all.getInt(at + SERVICE_FLAGS) & ND_SERVICES) == ND_SERVICES
                        && (all.getInt(at + PROVIDER_FLAGS) & ND_PROVIDER) == ND_PROVIDER
                        && all.getInt(at + VERSION) == NdInfo.VERSION_2
                        && NdAddresses.isIp(all.getInt(at + FAMILY))
                        && all.getInt(at + SOCKET_TYPE) == -1
                        && all.getInt(at + PROTOCOL) == 0
                        && all.getInt(at + PROTOCOL_OFFSET) == 0)
                .mapToObj(at ->
                        ByteBuffer.wrap(Arrays.copyOfRange(protocols, at + PROVIDER_ID, at + PROVIDER_ID + ID_SIZE)))
                .distinct()
                .map(ByteBuffer::array)
                .toList();
    }

    private static String path(SharedLibrary winsock, byte[] id) {
        byte[] path = new byte[Character.BYTES * (PATH_CHARACTERS + 1)];
        int[] error = {0};
        int result = winsock.callInt("WSCGetProviderPath", id, path, new int[] {PATH_CHARACTERS}, error);
        check("WSCGetProviderPath", result == 0 ? 0 : error[0]);
        return WindowsKernel.expandVariables(new String(path, StandardCharsets.UTF_16LE));
    }
}

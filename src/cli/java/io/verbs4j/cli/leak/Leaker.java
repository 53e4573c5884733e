package io.verbs4j.cli.leak;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.verbs4j.Device;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Host;
import io.verbs4j.cli.common.Subprocess;
import io.verbs4j.model.Access;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/**
 * The child of {@code verbs4j leak}: it registers regions, closes none, and ends. It tells its parent what was pinned
 * before the end and, if shutdown hooks run, after the library's.
 */
final class Leaker {
    /** Starts each line that is meant for the parent, among whatever else the JVM prints. */
    static final String MARK = "leaker ";

    private static final Duration HOOK_PATIENCE = Duration.ofSeconds(6);

    private Leaker() {}

    /** Takes the device, the number of regions, their size and the ending. */
    public static void main(String[] arguments) throws InterruptedException {
        Subprocess.adoptProperties();
        Subprocess.exitWithParent();
        // The library's hook would wait for this program's, which is waiting for it.
        System.setProperty("verbs4j.exitGrace", "0");
        try {
            leak(Rdma.open(arguments[0]), Integer.parseInt(arguments[1]), Long.parseLong(arguments[2]));
        } catch (RuntimeException e) {
            JsonObject failure = new JsonObject();
            failure.addProperty("failure", CommandFailure.describe(e));
            System.out.println(MARK + failure);
            System.exit(CommandFailure.FAILED);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(Leaker::tellWhatIsLeft));
        System.out.println(MARK + state());
        Ending ending = Ending.valueOf(arguments[3]);
        switch (ending) {
            case RETURN -> {}
            case EXIT -> System.exit(0);
            case EXCEPTION -> throw new IllegalStateException("the application failed, on purpose");
            case HALT -> Runtime.getRuntime().halt(0);
            case SIGTERM, KILL -> Thread.sleep(Long.MAX_VALUE);
        }
    }

    private static void leak(Device device, int regions, long size) {
        ProtectionDomain domain = device.newProtectionDomain();
        for (int region = 0; region < regions; region++) {
            domain.allocate("leaked buffer", size, Access.LOCAL_WRITE);
        }
    }

    private static JsonObject state() {
        JsonObject state = new JsonObject();
        state.addProperty("leaked_regions", PinnedMemory.regions().size());
        state.addProperty("leaked_bytes", PinnedMemory.pinnedBytes());
        state.addProperty("kernel_pinned_bytes", Host.kernelPinnedBytes("self").orElse(0L));
        JsonArray sites = new JsonArray();
        for (var usage : PinnedMemory.sites()) {
            JsonObject site = new JsonObject();
            site.addProperty("site", usage.site());
            site.addProperty("regions", usage.count());
            site.addProperty("bytes", usage.bytes());
            sites.add(site);
        }
        state.add("sites", sites);
        return state;
    }

    /** Hooks run side by side, so this one watches the ledger while the library's works. */
    private static void tellWhatIsLeft() {
        boolean libraryHasHook = !"false".equalsIgnoreCase(System.getProperty("verbs4j.exitHook"));
        long deadline = System.nanoTime() + HOOK_PATIENCE.toNanos();
        while (libraryHasHook && PinnedMemory.pinnedBytes() > 0 && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(1_000_000);
        }
        JsonObject left = new JsonObject();
        left.addProperty("left_bytes", PinnedMemory.pinnedBytes());
        System.out.println(MARK + left);
    }
}

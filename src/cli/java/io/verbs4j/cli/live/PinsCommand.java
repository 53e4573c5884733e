package io.verbs4j.cli.live;

import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.verbs4j.PinnedMemoryMXBean;
import io.verbs4j.PinnedMemoryMXBean.Holder;
import io.verbs4j.cli.common.Output;
import java.io.IOException;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import javax.management.JMException;
import javax.management.JMX;
import javax.management.ObjectName;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code verbs4j pins}. */
@Command(name = "pins", description = "Shows who pinned what in a running JVM, beside the kernel's count.")
public final class PinsCommand implements Callable<Integer> {
    private static final int FRAMES_SHOWN = 4;

    private enum Switch {
        ON,
        OFF
    }

    /** The ledgers of a process at one moment. */
    private record Look(
            long pinnedBytes, long regions, long lentBytes, long lentBuffers, boolean recording, List<Holder> holders) {
        static Look at(List<PinnedMemoryMXBean> ledgers) {
            return new Look(
                    ledgers.stream()
                            .mapToLong(PinnedMemoryMXBean::getPinnedBytes)
                            .sum(),
                    ledgers.stream()
                            .mapToLong(PinnedMemoryMXBean::getRegionCount)
                            .sum(),
                    ledgers.stream()
                            .mapToLong(PinnedMemoryMXBean::getPoolLentBytes)
                            .sum(),
                    ledgers.stream()
                            .mapToLong(PinnedMemoryMXBean::getPoolLentBuffers)
                            .sum(),
                    ledgers.stream().allMatch(PinnedMemoryMXBean::isRecordingSites),
                    ledgers.stream()
                            .flatMap(ledger -> ledger.listHolders().stream())
                            .toList());
        }

        /** Returns how much more a site holds than it did in this look. */
        long growthOf(Holder later) {
            return later.bytes()
                    - holders.stream()
                            .filter(holder -> holder.pooled() == later.pooled()
                                    && holder.site().equals(later.site())
                                    && (!holder.pooled() || holder.names().equals(later.names())))
                            .mapToLong(Holder::bytes)
                            .sum();
        }
    }

    @Parameters(paramLabel = "PID", description = "A process of this user that has a device open.")
    private long pid;

    @Option(
            names = "--record-sites",
            paramLabel = "on|off",
            description =
                    "Have every pool record who takes its buffers, until it is switched off. That slows allocation.")
    private @Nullable Switch recording;

    @Mixin
    private WatchOptions watch = new WatchOptions();

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() throws IOException, JMException, InterruptedException {
        watch.check();
        try (TargetJvm target = TargetJvm.attach(pid)) {
            List<PinnedMemoryMXBean> ledgers = new ArrayList<>();
            for (ObjectName name : target.beans("PinnedMemory")) {
                ledgers.add(JMX.newMXBeanProxy(target.server(), name, PinnedMemoryMXBean.class));
            }
            try {
                if (recording != null) {
                    ledgers.forEach(ledger -> ledger.setRecordingSites(recording == Switch.ON));
                }
                Look first = Look.at(ledgers);
                show(first, null, target.kernelPinnedBytes());
                while (watch.awaitNext(output)) {
                    show(Look.at(ledgers), first, target.kernelPinnedBytes());
                }
            } catch (UndeclaredThrowableException e) {
                throw target.lost(e);
            }
        }
        return 0;
    }

    /** Shows a look; after the first one, only the sites that have grown since then. */
    private void show(Look look, @Nullable Look first, Optional<Long> kernel) {
        output.json(json(look, first, kernel));
        output.text("Process " + pid + ": " + look.pinnedBytes + " bytes pinned in " + look.regions + " regions"
                + (first == null
                        ? ""
                        : signed(" (%+d bytes since the first look)", look.pinnedBytes - first.pinnedBytes))
                + kernel.map(bytes -> "; the kernel's VmPin is " + bytes).orElse(""));
        if (first == null && kernel.isPresent() && kernel.get() != look.pinnedBytes) {
            output.text(
                    kernel.get() < look.pinnedBytes
                            ? "The kernel does not count the software device's regions."
                            : "The kernel also counts a driver's queues, and what other libraries have pinned.");
        }
        showSites(look, first, false);
        if (look.lentBuffers > 0) {
            output.text("Pools have lent " + look.lentBytes + " of those bytes, in " + look.lentBuffers + " buffers");
            showSites(look, first, true);
            long unknown = look.lentBuffers
                    - look.holders.stream()
                            .filter(Holder::pooled)
                            .mapToLong(Holder::count)
                            .sum();
            if (first == null && unknown > 0) {
                output.text("  " + unknown + " were taken while no site was recorded"
                        + (look.recording ? "" : "; add --record-sites on"));
            }
        }
    }

    private void showSites(Look look, @Nullable Look first, boolean pooled) {
        for (Holder holder : look.holders) {
            if (holder.pooled() == pooled && (first == null || first.growthOf(holder) > 0)) {
                output.text(Output.printable(String.format(
                        Locale.ROOT,
                        "  %d bytes%s in %d %s %s, the oldest taken %.1f s ago",
                        holder.bytes(),
                        first == null ? "" : signed(" (%+d)", first.growthOf(holder)),
                        holder.count(),
                        pooled ? "buffers of" : "regions",
                        holder.names(),
                        holder.ageMillis() / 1e3)));
                holder.stack().stream()
                        .limit(holder.callers().isEmpty() ? FRAMES_SHOWN : 1)
                        .forEach(frame -> output.text("      at " + Output.printable(frame)));
                holder.callers().forEach(caller -> output.text("      of which " + Output.printable(caller)));
            }
        }
    }

    private static String signed(String format, long change) {
        return String.format(Locale.ROOT, format, change);
    }

    private JsonObject json(Look look, @Nullable Look first, Optional<Long> kernel) {
        JsonObject json = new JsonObject();
        json.addProperty("pid", pid);
        json.addProperty("pinned_bytes", look.pinnedBytes);
        json.addProperty("kernel_pinned_bytes", kernel.orElse(null));
        json.addProperty("regions", look.regions);
        json.addProperty("lent_bytes", look.lentBytes);
        json.addProperty("lent_buffers", look.lentBuffers);
        json.addProperty("recording_sites", look.recording);
        if (first != null) {
            json.addProperty("growth_bytes", look.pinnedBytes - first.pinnedBytes);
        }
        JsonArray sites = new JsonArray();
        JsonArray bufferSites = new JsonArray();
        Gson gson = new Gson();
        for (Holder holder : look.holders) {
            JsonObject site = new JsonObject();
            site.addProperty("site", holder.site());
            site.addProperty("count", holder.count());
            site.addProperty("bytes", holder.bytes());
            site.addProperty("age_seconds", holder.ageMillis() / 1e3);
            if (first != null) {
                site.addProperty("growth_bytes", first.growthOf(holder));
            }
            site.add("names", gson.toJsonTree(holder.names()));
            site.add("stack", gson.toJsonTree(holder.stack()));
            site.add("callers", gson.toJsonTree(holder.callers()));
            (holder.pooled() ? bufferSites : sites).add(site);
        }
        json.add("sites", sites);
        json.add("buffer_sites", bufferSites);
        return json;
    }
}

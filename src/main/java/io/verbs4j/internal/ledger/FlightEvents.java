package io.verbs4j.internal.ledger;

import java.util.List;
import java.util.stream.Collectors;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;
import jdk.jfr.Label;
import jdk.jfr.MemoryAddress;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.StackTrace;

/** The ledger as Flight Recorder events. Only {@link Recorder} knows whether this class can be loaded. */
final class FlightEvents implements FlightRecorderListener, AutoCloseable {
    @Category("verbs4j")
    abstract static class RegionEvent extends Event {
        @Label("Name")
        String name = "";

        @Label("Device")
        String device = "";

        @Label("Address")
        @MemoryAddress
        long address;

        @Label("Pinned")
        @DataAmount
        long pinnedBytes;

        @Label("Total Pinned Afterwards")
        @DataAmount
        long totalPinnedBytes;
    }

    @Name("verbs4j.Pin")
    @Label("Memory Pinned")
    static final class Pinned extends RegionEvent {}

    @Name("verbs4j.Unpin")
    @Label("Memory Unpinned")
    static final class Unpinned extends RegionEvent {}

    @Name("verbs4j.PinnedSite")
    @Label("Pinned Memory by Call Site")
    @Category("verbs4j")
    @Period("everyChunk")
    @StackTrace(false)
    static final class PinnedSite extends Event {
        @Label("Call Site")
        String site = "";

        @Label("Regions")
        int regions;

        @Label("Pinned")
        @DataAmount
        long pinnedBytes;
    }

    @Name("verbs4j.Leak")
    @Label("Memory Closed Only With Its Parent")
    @Category("verbs4j")
    @StackTrace(false)
    static final class Leak extends Event {
        @Label("Call Site")
        String site = "";

        @Label("Regions or Buffers")
        int count;

        @Label("Size")
        @DataAmount
        long bytes;

        @Label("Taken At")
        String takenAt = "";
    }

    private final Runnable hook = FlightEvents::commitSites;
    private volatile boolean closed;

    private FlightEvents() {}

    static void pinned(Pin region, long total) {
        commit(new Pinned(), region, total);
    }

    static void unpinned(Pin region, long total) {
        commit(new Unpinned(), region, total);
    }

    private static void commit(RegionEvent event, Pin region, long total) {
        event.name = region.name();
        event.device = region.device();
        event.address = region.address();
        event.pinnedBytes = region.pinnedBytes();
        event.totalPinnedBytes = total;
        event.commit();
    }

    static void leaked(String site, int count, long bytes, List<StackTraceElement> stack) {
        Leak event = new Leak();
        if (event.isEnabled()) {
            event.site = site;
            event.count = count;
            event.bytes = bytes;
            event.takenAt = stack.stream().map(StackTraceElement::toString).collect(Collectors.joining("\n"));
            event.commit();
        }
    }

    static AutoCloseable publishSites() {
        FlightEvents events = new FlightEvents();
        FlightRecorder.addListener(events);
        return events;
    }

    private static void commitSites() {
        for (Site usage : Site.of(Ledger.regions())) {
            PinnedSite event = new PinnedSite();
            event.site = usage.site();
            event.regions = usage.count();
            event.pinnedBytes = usage.bytes();
            event.commit();
        }
    }

    /** Runs under the recorder's lock, so it takes none of ours, and checks afterwards whether it raced {@link #close}. */
    @Override
    public void recorderInitialized(FlightRecorder recorder) {
        FlightRecorder.addPeriodicEvent(PinnedSite.class, hook);
        if (closed) {
            FlightRecorder.removePeriodicEvent(hook);
        }
    }

    @Override
    public void close() {
        closed = true;
        FlightRecorder.removeListener(this);
        if (FlightRecorder.isInitialized()) {
            FlightRecorder.removePeriodicEvent(hook);
        }
    }
}

package io.verbs4j;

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

/** The ledger as Flight Recorder events. Only {@link Monitor} knows whether this class can be loaded. */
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
    static final class Pin extends RegionEvent {}

    @Name("verbs4j.Unpin")
    @Label("Memory Unpinned")
    static final class Unpin extends RegionEvent {}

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

    private final Runnable hook = FlightEvents::commitSites;
    private volatile boolean closed;

    private FlightEvents() {}

    static void pinned(PinnedRegion region, long total) {
        commit(new Pin(), region, total);
    }

    static void unpinned(PinnedRegion region, long total) {
        commit(new Unpin(), region, total);
    }

    private static void commit(RegionEvent event, PinnedRegion region, long total) {
        event.name = region.name();
        event.device = region.device();
        event.address = region.address();
        event.pinnedBytes = region.pinnedBytes();
        event.totalPinnedBytes = total;
        event.commit();
    }

    /** Makes any recording, even one that starts long after a leak, show who holds what. */
    static AutoCloseable publishSites() {
        FlightEvents events = new FlightEvents();
        FlightRecorder.addListener(events);
        return events;
    }

    private static void commitSites() {
        for (SiteUsage usage : PinnedMemory.sites()) {
            PinnedSite event = new PinnedSite();
            event.site = usage.site();
            event.regions = usage.count();
            event.pinnedBytes = usage.bytes();
            event.commit();
        }
    }

    /** The recorder holds its own lock here, so a race with the close is settled without one. */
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

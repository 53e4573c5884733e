package io.verbs4j.internal.ledger;

import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Sizes;
import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.os.Pages;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Every registration of this process, counted as the kernel counts: whole pages, and overlaps twice. One that pins nothing is
 * listed apart, and not counted. Nothing is called under its lock, so a report never waits for a device.
 */
public final class Ledger {
    private static final String BUDGET_PROPERTY = "verbs4j.pinBudget";
    private static final long UNREAD = -1;
    private static final String NOT_RECORDED = "cannot record an event, and the close goes on without it";

    /** What the ledger keeps for a pin, from before the registration until the pages are unpinned. */
    private static final class Entry {
        /** The open device, which is only compared. */
        final Object device;

        /** Keeps the pages mapped, also those of a closed region that the device refused to deregister. */
        @SuppressWarnings("UnusedVariable")
        final Memory memory;

        boolean registered;

        Entry(Object device, Memory memory) {
            this.device = device;
            this.memory = memory;
        }
    }

    private static final Map<Pin, Entry> ENTRIES = new LinkedHashMap<>();
    private static int regionCount;
    private static long pinnedBytes;
    private static long peakBytes;
    private static long budget = UNREAD;

    /** Registrations under way, which count against the budget so that two threads cannot pass it together. */
    private static long reservedBytes;

    private Ledger() {}

    /** Announces a registration, or throws if the budget forbids it. {@link #remove} must follow in either case. */
    public static void reserve(Pin pin, Object device, Memory memory) {
        synchronized (Ledger.class) {
            if (!isPinned(pin) || pin.pinnedBytes() <= budget() - pinnedBytes - reservedBytes) {
                long bytes = pin.pinnedBytes();
                try {
                    ENTRIES.put(pin, new Entry(device, memory));
                } catch (OutOfMemoryError e) {
                    // A map that fails to grow has already taken the entry.
                    ENTRIES.remove(pin);
                    throw e;
                }
                reservedBytes += bytes;
                return;
            }
        }
        throw refusal(
                pin,
                "it would exceed the budget",
                "The budget is " + budget() + " bytes. Close regions, or raise it with -D" + BUDGET_PROPERTY
                        + " or PinnedMemory.setBudget");
    }

    /** Records that a reserved registration has succeeded. */
    public static void confirm(Pin pin) {
        long bytes = pin.pinnedBytes();
        long total;
        synchronized (Ledger.class) {
            Entry entry = ENTRIES.get(pin);
            if (entry == null) {
                return;
            }
            entry.registered = true;
            if (!isPinned(pin)) {
                return;
            }
            regionCount++;
            reservedBytes -= bytes;
            pinnedBytes += bytes;
            total = pinnedBytes;
            peakBytes = Math.max(peakBytes, total);
        }
        if (Recorder.isRunning()) {
            FlightEvents.pinned(pin, total);
        }
    }

    /** Adds what is pinned, by whom, and the system's limit to a device's refusal for lack of pinnable memory. */
    public static RdmaException explain(Pin pin, RdmaException refused) {
        return refused.reason() == Reason.PIN_LIMIT
                ? refusal(
                        pin,
                        String.valueOf(refused.getMessage()),
                        Pages.system().describePinLimit())
                : refused;
    }

    private static RdmaException refusal(Pin asked, String cause, String limit) {
        List<Pin> pins = regions();
        return new RdmaException(
                Reason.PIN_LIMIT,
                "cannot pin " + asked.pinnedBytes() + " bytes for \"" + asked.name() + "\" on " + asked.device() + ": "
                        + cause + ". verbs4j has " + Reports.total(pins) + Reports.largestHolders(Site.of(pins))
                        + ". " + limit);
    }

    /** Forgets a pin that was deregistered, or only reserved. It does nothing for any other, so it can be repeated. */
    public static void remove(Pin pin) {
        long bytes = pin.pinnedBytes();
        long total;
        synchronized (Ledger.class) {
            Entry entry = ENTRIES.remove(pin);
            if (entry == null) {
                return;
            }
            if (!entry.registered || !isPinned(pin)) {
                reservedBytes -= bytes;
                return;
            }
            regionCount--;
            pinnedBytes -= bytes;
            total = pinnedBytes;
        }
        try {
            if (Recorder.isRunning()) {
                FlightEvents.unpinned(pin, total);
            }
        } catch (VirtualMachineError e) {
            Log.debug(NOT_RECORDED, e);
        }
    }

    /** Closing a device unpins the regions that it refused to deregister. */
    public static void deviceClosed(Object device) {
        for (Pin pin = anyOf(device); pin != null; pin = anyOf(device)) {
            remove(pin);
        }
    }

    private static synchronized @Nullable Pin anyOf(Object device) {
        for (Map.Entry<Pin, Entry> entry : ENTRIES.entrySet()) {
            if (entry.getValue().device == device) {
                return entry.getKey();
            }
        }
        return null;
    }

    private static boolean isPinned(Pin pin) {
        return pin.kind() == Pin.Kind.PINNED;
    }

    /** Returns the live registrations that pin memory, oldest first. */
    public static List<Pin> regions() {
        return registrations(true);
    }

    /** Returns the other live registrations, oldest first. */
    public static List<Pin> unpinnedRegions() {
        return registrations(false);
    }

    private static synchronized List<Pin> registrations(boolean pinned) {
        return ENTRIES.entrySet().stream()
                .filter(entry -> entry.getValue().registered && isPinned(entry.getKey()) == pinned)
                .map(Map.Entry::getKey)
                .toList();
    }

    public static synchronized int regionCount() {
        return regionCount;
    }

    public static synchronized long pinnedBytes() {
        return pinnedBytes;
    }

    public static synchronized long peakBytes() {
        return peakBytes;
    }

    public static synchronized void resetPeak() {
        peakBytes = pinnedBytes;
    }

    /** The property is read here and not in an initialiser, so that a bad value gives a plain error each time. */
    public static synchronized long budget() {
        if (budget == UNREAD) {
            String text = System.getProperty(BUDGET_PROPERTY);
            try {
                budget = text == null ? Long.MAX_VALUE : Sizes.parse(text);
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("-D" + BUDGET_PROPERTY + ": " + e.getMessage(), e);
            }
        }
        return budget;
    }

    public static synchronized void setBudget(long bytes) {
        budget = bytes;
    }
}

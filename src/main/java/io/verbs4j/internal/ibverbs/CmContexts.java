package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.os.Descriptors;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.model.RdmaException;
import java.io.File;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes librdmacm let go of removed devices. Thread-safe.
 *
 * <p>librdmacm opens a context of its own for each device, and keeps it after the last id and the last of our devices are
 * closed. With Soft-RoCE and other drivers that cannot disassociate, a removal waits for that context. So one thread
 * watches sysfs for as long as librdmacm holds any.
 */
final class CmContexts {
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    /** Copied out, since librdmacm may free a context whenever no id uses it. */
    private record Held(int commands, int events) {}

    private final IbvProvider provider;

    /** By the device's entry in sysfs. */
    private final Map<File, Held> held = new HashMap<>();

    private boolean watching;

    CmContexts(IbvProvider provider) {
        this.provider = provider;
    }

    synchronized void note(long context) {
        held.put(
                IbvProvider.sysfsEntry(Calls.pointerAt(context, IbvContext.DEVICE)),
                new Held(Calls.intAt(context, IbvContext.CMD_FD), Calls.intAt(context, IbvContext.ASYNC_FD)));
        if (!watching) {
            Threads.repeating(this::step, "verbs4j-removals").start();
            watching = true;
        }
    }

    private boolean step() {
        Thread.interrupted();
        LockSupport.parkNanos(TICK_NANOS);
        return check();
    }

    /** Says whether there is still something to watch. */
    private synchronized boolean check() {
        if (!held.keySet().stream().allMatch(File::exists)) {
            dropRemoved();
        }
        watching = !held.isEmpty();
        return watching;
    }

    /** Listing the devices makes librdmacm close those that have gone, and open all the others. */
    synchronized void dropRemoved() {
        if (held.isEmpty()) {
            return;
        }
        SharedLibrary library = provider.cm().library;
        int[] count = {0};
        long list = library.callLong("rdma_get_devices", count);
        if (list != 0) {
            held.clear();
            for (int i = 0; i < count[0]; i++) {
                note(Calls.pointerAt(list, i * Long.BYTES));
            }
            library.callLong("rdma_free_devices", list);
        } else if (noDeviceIsLeft()) {
            held.values().forEach(CmContexts::sever);
            held.clear();
        }
        held.keySet().removeIf(entry -> !entry.exists());
    }

    private boolean noDeviceIsLeft() {
        try {
            return provider.deviceNames().isEmpty();
        } catch (RdmaException e) {
            return e.reason() == RdmaException.Reason.NO_DEVICE;
        }
    }

    /**
     * librdmacm takes an empty list of devices for an error, and so never closes the host's last one. Putting another
     * file in the place of its two descriptors frees the device, and leaves librdmacm numbers that it can close later.
     */
    private static void sever(Held context) {
        // The context may have been closed since it was noted, and its numbers given to other files.
        if (Descriptors.target(context.commands).contains("/uverbs")
                && Descriptors.target(context.events).contains("infinibandevent")) {
            Descriptors.blank(context.events);
            Descriptors.blank(context.commands);
        }
    }
}

package io.verbs4j.testing;

import io.verbs4j.internal.ibverbs.SoftLibrary;
import io.verbs4j.internal.os.Errno;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Makes the software devices {@code soft0} and {@code soft1} misbehave, and reads their own counts, which are kept apart
 * from the library's ledger. Everything here affects this process only, but all of its threads: do not run such tests in
 * parallel, and call {@link #reset()} after each. Thread-safe.
 */
public final class SoftwareDevice {
    private static final List<String> NAMES = List.of("soft0", "soft1");

    /** A provider whose limits and habits the software devices can imitate. */
    public enum Profile {
        /** Soft-RoCE. */
        DEFAULT,
        /** NVIDIA ConnectX on RoCE. */
        MLX5,
        /** An iWARP NIC, which connects only by address. */
        IWARP,
        /** Azure's network adapter. */
        MANA
    }

    private SoftwareDevice() {}

    /** Returns the profile in effect. At first it is the one that {@code SOFTVERBS_PROFILE} names. */
    public static Profile profile() {
        return Profile.valueOf(SoftLibrary.text("softverbs_profile").toUpperCase(Locale.ROOT));
    }

    /**
     * Makes both devices imitate a provider, until the next call. {@link #reset()} does not undo it.
     *
     * @throws IllegalStateException if the profile would change while a software device is open
     */
    public static void setProfile(Profile profile) {
        if (SoftLibrary.get().callInt("softverbs_set_profile", profile.name().toLowerCase(Locale.ROOT)) != 0) {
            throw new IllegalStateException("close the software devices before changing their profile to " + profile);
        }
    }

    /** Says whether this jar has the software device for this system. */
    public static boolean isAvailable() {
        return SoftLibrary.isBundled();
    }

    /** Writes the device's shared library to a file, for {@code LD_PRELOAD} under a C program. */
    public static void writeLibrary(Path file) throws IOException {
        SoftLibrary.writeTo(file);
    }

    /** Returns the number of native objects that are alive. */
    public static long objects() {
        return SoftLibrary.get().callLong("softverbs_objects");
    }

    /** Returns the bytes that are registered, counted in whole pages. */
    public static long pinnedBytes() {
        return SoftLibrary.get().callLong("softverbs_pinned_bytes");
    }

    /** Makes the nth control call from now fail once, with ENOMEM. 1 is the next; 0 cancels. */
    public static void failCall(long n) {
        SoftLibrary.get().callLong("softverbs_fail_call", count(n), Errno.ENOMEM);
    }

    /** Returns the name of the C call that the last {@link #failCall} hit, once it has. */
    public static Optional<String> failedCall() {
        return Optional.of(SoftLibrary.text("softverbs_failed_call")).filter(name -> !name.isEmpty());
    }

    /** Makes the device refuse the nth request that is submitted from now, with the rest of its batch. 0 cancels. */
    public static void failPost(long n) {
        SoftLibrary.get().callLong("softverbs_fail_post", count(n), Errno.ENOMEM);
    }

    /** Refuses registrations beyond a total, as {@code ulimit -l} would. */
    public static void limitPinnedBytes(long bytes) {
        SoftLibrary.get().callLong("softverbs_set_pin_limit", count(bytes));
    }

    /** Takes a device's port down, or brings it up. */
    public static void setPortUp(String device, boolean up) {
        set("softverbs_set_port", device, up);
    }

    /** Removes a device, or brings it back. A device that is back has to be opened anew. */
    public static void setPresent(String device, boolean present) {
        set("softverbs_set_present", device, present);
    }

    /** Holds back every step of connecting by address, or lets them go, so that a test can act in the middle. */
    public static void holdHandshakes(boolean hold) {
        SoftLibrary.get().callLong("softverbs_hold_cm", hold ? 1 : 0);
    }

    /** Undoes every fault. */
    public static void reset() {
        failCall(0);
        failPost(0);
        holdHandshakes(false);
        SoftLibrary.get().callLong("softverbs_set_pin_limit", -1L);
        for (String device : NAMES) {
            setPresent(device, true);
            setPortUp(device, true);
        }
    }

    private static long count(long value) {
        if (value < 0) {
            throw new IllegalArgumentException("the number must not be negative: " + value);
        }
        return value;
    }

    private static void set(String call, String device, boolean on) {
        if (!NAMES.contains(device)) {
            throw new IllegalArgumentException("the software devices are " + NAMES + ", not \"" + device + "\"");
        }
        int errno = SoftLibrary.get().callInt(call, device, on ? 1 : 0);
        if (errno != 0) {
            throw Errno.failure(call, device, errno);
        }
    }
}

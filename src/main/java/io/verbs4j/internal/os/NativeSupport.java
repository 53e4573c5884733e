package io.verbs4j.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.model.RdmaException;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Starts JNA and jffi, which unpack a library each. They do so in static initialisers, and the JVM never runs one again
 * that has failed. So the folder is tested first, and the load has a thread of its own, with a fresh stack and no interrupt.
 */
public final class NativeSupport {
    private static volatile boolean ready;

    /** Later tries get only a {@link NoClassDefFoundError}, which hides the cause. */
    private static @Nullable Throwable firstFailure;

    private NativeSupport() {}

    /** Must be called before any other class of this package is touched. */
    @SuppressWarnings("StaticAssignmentOfThrowable") // it is only ever a cause
    public static synchronized void require() {
        if (ready) {
            return;
        }
        if (!(Platform.isLinux() || Platform.isWindows())
                || !Platform.is64Bit()
                || ByteOrder.nativeOrder() != ByteOrder.LITTLE_ENDIAN) {
            throw new RdmaException(
                    RdmaException.Reason.UNSUPPORTED,
                    "verbs4j runs on 64-bit little-endian Linux and Windows, not on " + System.getProperty("os.name")
                            + " " + System.getProperty("os.arch"));
        }
        Throwable failure = loadOnItsOwnThread();
        if (failure == null) {
            ready = true;
            return;
        }
        if (failure instanceof RdmaException unusableFolder) {
            throw new RdmaException(unusableFolder.reason(), String.valueOf(failure.getMessage()), failure.getCause());
        }
        if (failure instanceof VirtualMachineError error) {
            throw error;
        }
        Throwable first = firstFailure == null ? failure : firstFailure;
        firstFailure = first;
        throw cannotLoad("the native part of JNA or jffi", first);
    }

    /** Returns what the load threw. A future would need heap to pass that on, and leave the caller waiting without it. */
    private static @Nullable Throwable loadOnItsOwnThread() {
        AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
        Semaphore done = new Semaphore(0);
        Runnable task = () -> {
            try {
                load();
            } catch (RuntimeException | Error e) {
                failure.set(e);
            } finally {
                done.release();
            }
        };
        Threads.daemon(task, "verbs4j-load").start();
        done.acquireUninterruptibly();
        return failure.get();
    }

    private static void load() {
        List<String> unset = new ArrayList<>();
        if (noneSet("jna.tmpdir", "jna.boot.library.path", "jna.nounpack")) {
            unset.add("jna.tmpdir");
        }
        if (noneSet("jffi.extract.dir", "jffi.boot.library.path")) {
            unset.add("jffi.extract.dir");
        }
        if (unset.isEmpty()) {
            initialise(unset, Path.of(""));
        } else {
            try (PrivateFolder folder = PrivateFolder.create()) {
                // Windows cannot delete a loaded library, so a new folder would stay for good.
                // Its temporary folder is private to the user already.
                initialise(unset, isWindows() ? PrivateFolder.parent() : folder.path());
            }
        }
    }

    private static boolean noneSet(String... properties) {
        for (String property : properties) {
            if (System.getProperty(property) != null) {
                return false;
            }
        }
        return true;
    }

    private static void initialise(List<String> folderProperties, Path folder) {
        try {
            folderProperties.forEach(property -> System.setProperty(property, folder.toString()));
            Native.getLastError();
            PointerCall.load();
            Pages.system();
        } finally {
            folderProperties.forEach(System::clearProperty);
        }
    }

    public static boolean isWindows() {
        return Platform.isWindows();
    }

    /** Names the deepest cause of a failure to load a library from a folder that is known to be usable. */
    public static RdmaException cannotLoad(String what, Throwable failure) {
        Throwable cause = failure;
        for (int depth = 0; depth < 10 && cause.getCause() != null; depth++) {
            cause = cause.getCause();
        }
        return new RdmaException(
                RdmaException.Reason.NO_LIBRARY,
                "cannot load " + what + ": "
                        + cause.toString().lines().findFirst().orElse(""),
                failure);
    }
}

package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An open device, or anything that is made from one. Each belongs to what it was made from, and is closed with that.
 * The collector never closes one, since it cannot see that a NIC or a peer still uses it. Thread-safe.
 */
public abstract class Resource implements AutoCloseable {
    // An object ends in two steps. release() gives up what is native. discard() gives up what the application can still
    // see: a region's contents, a queue's last completions. A close takes both steps. A removal of the device or the
    // exit of the process takes only the first, so that threads which are still running lose nothing.

    /** In the order of closing. */
    enum Kind {
        LISTENER,
        CONNECTION,
        WINDOW,
        QUEUE_PAIR,
        ADDRESS_HANDLE,
        SHARED_QUEUE,
        POOL,
        REGION,
        COMPLETION_QUEUE,
        DOMAIN,
        DEVICE
    }

    enum Ending {
        CLOSED,
        REMOVED,
        EXIT
    }

    final Context context;
    final Kind kind;

    private final List<Resource> parents = new ArrayList<>(1);
    private final Set<Resource> children = new LinkedHashSet<>();
    private volatile @Nullable Ending ending;
    private volatile @Nullable Throwable closedAt;
    private boolean discarded;

    Resource(Context context, Kind kind) {
        this.context = context;
        this.kind = kind;
    }

    /** Frees what is native. Runs once, under the lock, after everything that depends on the object. */
    abstract void release(Ending why);

    /** Runs once, under the lock, after {@link #release}, when the application closes the object. */
    void discard() {}

    /** Says whether the object is usable: not closed, and its device neither removed nor released at exit. */
    public boolean isOpen() {
        return ending == null;
    }

    /**
     * Closes the object and everything that depends on it, in a safe order. Any thread may call it, at any time and
     * more than once.
     *
     * @throws RdmaException if the device refused to free something, after closing all the rest
     */
    @Override
    public void close() {
        end(Ending.CLOSED);
    }

    final void end(Ending why) {
        context.lock.lock();
        try {
            if (!discarded) {
                endAll(family(), why);
            }
        } finally {
            context.lock.unlock();
        }
    }

    private static void endAll(List<Resource> family, Ending why) {
        Throwable site = CheckedMode.site("closed here");
        List<Resource> open =
                family.stream().filter(resource -> resource.ending == null).toList();
        for (Resource resource : open) {
            resource.closedAt = site;
            resource.ending = why;
        }
        List<RuntimeException> failures = new ArrayList<>();
        for (Resource resource : open) {
            attempt(() -> resource.release(why), failures);
        }
        for (Resource resource : family) {
            if (why == Ending.CLOSED && !resource.discarded) {
                resource.discarded = true;
                resource.parents.forEach(parent -> parent.children.remove(resource));
                attempt(resource::discard, failures);
            }
        }
        if (!failures.isEmpty()) {
            failures.subList(1, failures.size()).forEach(failures.get(0)::addSuppressed);
            throw failures.get(0);
        }
    }

    private static void attempt(Runnable step, List<RuntimeException> failures) {
        try {
            step.run();
        } catch (RuntimeException e) {
            failures.add(e);
        }
    }

    /** Returns this object and all that depend on it, in the order of closing. The caller holds the lock. */
    final List<Resource> family() {
        Set<Resource> found = new LinkedHashSet<>();
        gather(found);
        List<Resource> family = new ArrayList<>(found);
        family.sort(Comparator.comparing(resource -> resource.kind));
        return family;
    }

    private void gather(Set<Resource> found) {
        if (found.add(this)) {
            children.forEach(child -> child.gather(found));
        }
    }

    /** Makes the other object's close include this one. The caller holds the lock. */
    final void dependOn(Resource parent) {
        if (parent.children.add(this)) {
            parents.add(parent);
        }
    }

    final void stopDependingOn(Resource parent) {
        parent.children.remove(this);
        parents.remove(parent);
    }

    /** Runs the rest of a construction, and closes the object if that fails. */
    final void orClose(Runnable steps) {
        try {
            steps.run();
        } catch (RuntimeException | Error e) {
            try {
                end(Ending.CLOSED);
            } catch (RuntimeException second) {
                e.addSuppressed(second);
            }
            throw e;
        }
    }

    /** Runs a control call: under the lock, and only while the object is open. */
    final <T> T control(Supplier<T> call) {
        context.lock.lock();
        try {
            checkOpen();
            return call.get();
        } finally {
            context.lock.unlock();
        }
    }

    final void run(Runnable call) {
        control(() -> {
            call.run();
            return this;
        });
    }

    final void checkOpen() {
        if (ending != null) {
            throw notOpen();
        }
    }

    /** Checks an object that is passed to one of this one's calls. */
    final void checkPeer(Resource other) {
        if (other.context != context) {
            throw new IllegalArgumentException(other + " belongs to another open device than " + this);
        }
        other.checkOpen();
    }

    final RuntimeException notOpen() {
        if (ending == Ending.REMOVED) {
            return endedException();
        }
        return new IllegalStateException(this + (ending == Ending.EXIT ? " was released" : " is closed"), closedAt);
    }

    /** Returns the failure of an operation that was under way when the object ended. */
    final RdmaException endedException() {
        return ending == Ending.REMOVED
                ? new RdmaException(
                        RdmaException.Reason.DEVICE_REMOVED, this + ": " + Status.DEVICE_REMOVED.description())
                : new RdmaException(RdmaException.Reason.CLOSED, this + " was closed", closedAt);
    }

    /** A failed destroy leaves the object alive, so one more try is safe, and gets past a passing shortage. */
    static void destroy(NativeObject object) {
        retryOnce(object::destroy);
    }

    static void retryOnce(Runnable step) {
        try {
            step.run();
        } catch (RdmaException first) {
            step.run();
        }
    }
}

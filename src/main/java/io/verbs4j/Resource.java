package io.verbs4j;

import io.verbs4j.internal.base.CheckedMode;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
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

    private static final Comparator<Resource> BY_KIND = Comparator.comparing(resource -> resource.kind);

    final Context context;
    final Kind kind;

    private final List<Resource> parents = new ArrayList<>(1);
    private final Set<Resource> children = new LinkedHashSet<>();
    private volatile @Nullable Ending ending;
    private volatile @Nullable Throwable closedAt;

    /** Whether the application has closed it, or something that it depends on. */
    private boolean closed;

    /** The family that a call of {@link #end} further up this thread's stack is releasing it with. */
    private @Nullable List<Resource> claimedBy;

    private boolean destroyed;
    private boolean released;
    private boolean discarded;
    private volatile boolean lingered;

    Resource(Context context, Kind kind) {
        this.context = context;
        this.kind = kind;
        if (kind == Kind.DEVICE) {
            context.root = this;
        }
    }

    /**
     * Frees what is native. Runs under the lock, after everything that depends on the object. It runs once, or again if it
     * threw an {@link Error}.
     */
    abstract void release(Ending why);

    /** Runs as {@link #release} does and after it, when the application closes the object. */
    void discard() {}

    /** Returns the object that {@link #close} really closes. */
    Resource closedAs() {
        return this;
    }

    /** Says whether the object is usable: not closed, and its device neither removed nor released at exit. */
    public boolean isOpen() {
        return ending == null;
    }

    /**
     * Closes the object and everything that depends on it, in a safe order. Any thread may call it, at any time and
     * more than once. It first waits up to a second for the sends and writes that were submitted, and that it would cut off.
     *
     * <p>If the JVM runs out of heap or stack on the way, the close throws that error, and the library finishes it later.
     *
     * @throws RdmaException after closing all the rest, if the device refused to free something; or with {@code
     *     REQUEST_FAILED} if it closed a completion queue that still had a lost send or write to report
     */
    @Override
    public void close() {
        try {
            awaitSends();
        } finally {
            end(Ending.CLOSED);
        }
    }

    /** Closes as {@link #close} does, without blocking. The future completes on a thread of the library. */
    public CompletableFuture<Void> closeAsync() {
        CompletableFuture<Void> result = new CompletableFuture<>();
        Resource target = closedAs();
        Linger.thenRun(target, () -> {
            try {
                lingered = true;
                target.lingered = true;
                close();
                result.complete(null);
            } catch (RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    /** The wait that comes before a close. It needs the event thread, so a caller that holds the lock does without. */
    final void awaitSends() {
        if (ending == null && !lingered && !context.lock.isHeldByCurrentThread()) {
            Linger.await(this);
            lingered = true;
        }
    }

    /** Ends the object and its family without waiting for traffic. Every step can be repeated after an error. */
    final void end(Ending why) {
        context.lock.lock();
        try {
            if (!discarded) {
                closed |= why == Ending.CLOSED;
                ending = ending == null ? why : ending;
                endAll(family(), why);
            }
        } catch (Error e) {
            context.deferred.schedule(context.finishCloses);
            throw e;
        } finally {
            context.lock.unlock();
        }
    }

    private static void endAll(List<Resource> family, Ending why) {
        Throwable site = CheckedMode.site("closed here");
        RuntimeException failure = null;
        try {
            for (int at = 0; at < family.size(); at++) {
                family.get(at).claim(family, why, site);
            }
            for (int at = 0; at < family.size(); at++) {
                try {
                    family.get(at).releaseWith(family);
                } catch (RuntimeException e) {
                    failure = join(failure, e);
                }
            }
        } finally {
            for (int at = 0; at < family.size(); at++) {
                Resource member = family.get(at);
                member.claimedBy = member.claimedBy == family ? null : member.claimedBy;
            }
        }
        for (int at = 0; at < family.size(); at++) {
            try {
                family.get(at).discardIfClosed();
            } catch (RuntimeException e) {
                failure = join(failure, e);
            }
        }
        if (failure != null) {
            throw failure;
        }
    }

    private void claim(List<Resource> family, Ending why, @Nullable Throwable site) {
        closed |= why == Ending.CLOSED;
        closedAt = closedAt == null ? site : closedAt;
        ending = ending == null ? why : ending;
        claimedBy = claimedBy == null ? family : claimedBy;
    }

    /** An object that the device refuses to free counts as released: it is leaked and reported, and never tried again. */
    private void releaseWith(List<Resource> family) {
        if (claimedBy != family || released) {
            return;
        }
        if (kind == Kind.DEVICE) {
            // Work that waited for the device's other objects can finish now. Nothing may wake its thread later.
            context.deferred.stop();
            context.deferred.runAll();
        }
        try {
            release(Objects.requireNonNull(ending));
            released = true;
        } catch (RuntimeException e) {
            released = true;
            throw e;
        }
    }

    private void discardIfClosed() {
        if (!closed || !released || discarded) {
            return;
        }
        try {
            discard();
        } catch (RuntimeException e) {
            leaveParents();
            throw e;
        }
        leaveParents();
    }

    private void leaveParents() {
        for (int at = 0; at < parents.size(); at++) {
            parents.get(at).children.remove(this);
        }
        discarded = true;
    }

    private static RuntimeException join(@Nullable RuntimeException first, RuntimeException next) {
        if (first == null) {
            return next;
        }
        first.addSuppressed(next);
        return first;
    }

    /** Finishes the closes in this object's family that an error has cut short. The caller holds the lock. */
    final void finishCloses() {
        List<Resource> family = family();
        for (int at = family.size() - 1; at >= 0; at--) {
            Resource member = family.get(at);
            Ending why = member.closed ? Ending.CLOSED : member.ending;
            if (why != null && (member.closed ? !member.discarded : !member.released)) {
                member.end(why);
            }
        }
    }

    /** Returns this object and all that depend on it, in the order of closing. The caller holds the lock. */
    final List<Resource> family() {
        Set<Resource> found = new LinkedHashSet<>();
        gather(found);
        List<Resource> family = new ArrayList<>(found);
        family.sort(BY_KIND);
        return family;
    }

    private void gather(Set<Resource> found) {
        if (found.add(this)) {
            for (Resource child : children) {
                child.gather(found);
            }
        }
    }

    /** Makes the other object's close include this one. The caller holds the lock. */
    final void dependOn(Resource parent) {
        if (!parents.contains(parent)) {
            parents.add(parent);
        }
        parent.children.add(this);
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
            if (context.lock.getHoldCount() == 1) {
                Headroom.requireHeap();
            }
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

    final boolean wasRemoved() {
        return ending == Ending.REMOVED;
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

    /** Destroys the object's own native part, unless an earlier {@link #release} has. */
    final void destroyOnce(NativeObject object) {
        if (!destroyed) {
            destroy(object);
            destroyed = true;
        }
    }

    /** A failed destroy leaves the object alive, so one more try is safe, and gets past a passing shortage. */
    static void destroy(NativeObject object) {
        try {
            object.destroy();
        } catch (RdmaException first) {
            object.destroy();
        }
    }

    static void retryOnce(Runnable step) {
        try {
            step.run();
        } catch (RdmaException first) {
            step.run();
        }
    }
}

package io.verbs4j;

import io.verbs4j.internal.spi.NativeWindow;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import java.util.EnumSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * A type 2 memory window ({@code ibv_mw}): a key for part of a region, for the peer of one queue pair, that can be
 * granted and revoked without registering. It belongs to its protection domain, and is also closed with the region and the
 * queue pair of its latest bind, since devices refuse to free those first. After a bind that failed, close it. Thread-safe.
 *
 * <p>A window keeps the slot of a pooled buffer from being lent again, also after that buffer's close, until the window
 * has been invalidated by {@link SendQueue#invalidate}, bound elsewhere, or closed.
 */
public final class MemoryWindow extends Resource {
    private static final Access[] REMOTE_RIGHTS = {Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC};

    /** Keeps the slot of the buffer that a bind named. Binds are numbered from 1. */
    private static final class Claim {
        final long bind;
        final Runnable release;

        Claim(long bind, Runnable release) {
            this.bind = bind;
            this.release = release;
        }
    }

    final NativeWindow window;

    private final ProtectionDomain domain;
    private final Set<Access> access = EnumSet.noneOf(Access.class);

    /** The pooled buffers that the window may still open, oldest first. */
    private final Queue<Claim> claims = new ConcurrentLinkedQueue<>();

    private long binds;

    private volatile boolean bound;
    private @Nullable MemoryRegion region;
    private @Nullable Resource queuePair;
    private long address;
    private long length;

    MemoryWindow(ProtectionDomain domain) {
        super(domain.context, Kind.WINDOW);
        this.domain = domain;
        window = domain.domain.newWindow();
        dependOn(domain);
    }

    /**
     * Describes the latest bind for the peer. Each bind has a new key, which works once the bind has completed; a send
     * that follows the bind on the same queue may already carry it.
     */
    public RemoteBuffer remote() {
        synchronized (domain.windows) {
            checkBound(domain);
            return RemoteBuffer.of(address, length, window.key(), access);
        }
    }

    /** Returns the {@code ibv_mw} pointer. It is valid until the close, and must not be freed. */
    public long unsafeHandle() {
        return control(window::handle);
    }

    void checkBound(ProtectionDomain user) {
        checkDomain(user);
        checkOpen();
        if (!bound) {
            throw new IllegalStateException(this + " is not bound");
        }
    }

    void invalidated() {
        bound = false;
    }

    private void checkDomain(ProtectionDomain user) {
        if (user != domain) {
            throw new IllegalArgumentException(this + " belongs to another protection domain than the queue pair");
        }
    }

    void checkBind(ProtectionDomain user, RegisteredBuffer buffer, long offset, long count, Set<Access> rights) {
        checkDomain(user);
        buffer.checkRange(offset, count);
        int remoteRights = 0;
        for (Access right : REMOTE_RIGHTS) {
            remoteRights += rights.contains(right) ? 1 : 0;
        }
        if (count == 0 || remoteRights == 0 || remoteRights != rights.size()) {
            throw new IllegalArgumentException(
                    "a window needs at least one byte, and remote rights only, not " + rights);
        }
        if (!buffer.region.access().contains(Access.WINDOW_BIND)) {
            throw new IllegalArgumentException(buffer + " cannot take a window; register it with WINDOW_BIND");
        }
        if (rights.contains(Access.REMOTE_WRITE) || rights.contains(Access.REMOTE_ATOMIC)) {
            WorkQueue.checkWritable(buffer);
        }
    }

    /** Records a bind that is about to be posted. The caller holds the buffer. */
    void bind(Resource through, RegisteredBuffer buffer, long offset, long count, Set<Access> rights) {
        synchronized (domain.windows) {
            domain.windows.move(this, region, buffer.region);
            region = buffer.region;
            domain.windows.move(this, queuePair, through);
            queuePair = through;
            binds++;
            if (buffer.isPooled()) {
                claims.add(new Claim(binds, buffer.loan().claim()));
            }
            access.clear();
            for (Access right : REMOTE_RIGHTS) {
                if (rights.contains(right)) {
                    access.add(right);
                }
            }
            address = buffer.address + offset;
            length = count;
            bound = true;
        }
    }

    /**
     * Returns what to run if the bind or invalidation that was just recorded succeeds, if anything. Either proves that
     * the window has left the buffers of all earlier binds.
     */
    @Nullable
    Runnable onSuccess() {
        synchronized (domain.windows) {
            long last = bound ? binds - 1 : binds;
            return claims.isEmpty() ? null : () -> releaseClaims(last);
        }
    }

    private void releaseClaims(long lastBind) {
        for (Claim claim = claims.peek(); claim != null && claim.bind <= lastBind; claim = claims.peek()) {
            claim.release.run();
            claims.remove(claim);
        }
    }

    @Override
    void release(Ending why) {
        synchronized (domain.windows) {
            domain.windows.forget(this, region);
            domain.windows.forget(this, queuePair);
        }
        destroyOnce(window);
        releaseClaims(Long.MAX_VALUE);
    }

    @Override
    public String toString() {
        return "memory window on " + context.info.name();
    }
}

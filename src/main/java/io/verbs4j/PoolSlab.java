package io.verbs4j;

import io.verbs4j.internal.os.Memory;
import io.verbs4j.internal.pool.Loan;
import io.verbs4j.internal.pool.Slab;
import io.verbs4j.internal.pool.SlotStack;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** A region as the slab of a pool, and the registrations that give its buffers remote keys of their own. */
final class PoolSlab implements Slab<RegisteredBuffer> {
    private final BufferPool pool;
    private final MemoryRegion region;
    private volatile List<SlotStack<RegisteredBuffer>> stacks = List.of();

    PoolSlab(BufferPool pool, long bytes) {
        this.pool = pool;
        region = pool.domain().allocate(pool.name(), bytes, slabRights(pool), pool.origin, pool);
        region.slab = this;
    }

    /**
     * A slab has no remote right, so that no key opens more than one buffer. The exception is a device that takes the
     * answer to a read as a remote write, and so needs that right of a read's target.
     */
    private static Set<Access> slabRights(BufferPool pool) {
        Set<Access> rights = EnumSet.copyOf(pool.rights);
        rights.remove(Access.REMOTE_READ);
        rights.remove(Access.REMOTE_ATOMIC);
        if (!pool.context.traits.readTargetNeedsRemoteWrite()) {
            rights.remove(Access.REMOTE_WRITE);
        }
        return rights;
    }

    /** Returns the remote key of a buffer that the caller holds, and registers the buffer if it has none. */
    RemoteBuffer remote(RegisteredBuffer buffer, Loan loan) {
        if (!MemoryRegion.hasRemoteRight(pool.rights)) {
            throw new IllegalStateException(
                    buffer + " has no remote right; build the pool with access(REMOTE_READ) or access(REMOTE_WRITE)");
        }
        if (buffer.length == 0) {
            // Nothing empty can be registered, and a request of no bytes needs no key.
            return RemoteBuffer.of(buffer.address, 0, 0, pool.rights);
        }
        Loan.Key key = loan.key();
        if (key == null) {
            Loan.Key made = register(buffer, loan);
            key = loan.offer(made);
            // Another thread was first, or has closed the buffer without seeing this key.
            if (!key.equals(made) || buffer.isClosed()) {
                made.revoke().run();
            }
        }
        if (!buffer.isOpen()) {
            throw buffer.notOpen();
        }
        return key.remote();
    }

    private Loan.Key register(RegisteredBuffer buffer, Loan loan) {
        Set<Access> rights = EnumSet.copyOf(pool.rights);
        rights.remove(Access.WINDOW_BIND);
        Memory memory = Memory.trusting(buffer.address, buffer.length);
        Runnable claim = loan.claim();
        MemoryRegion own = null;
        try {
            own = pool.domain().register(pool.name(), memory, rights, pool.origin, region);
            own.keyClaim = claim;
            return new Loan.Key(own.remote(), own::closeNow);
        } catch (RuntimeException | Error e) {
            // No peer has been told the key.
            claim.run();
            if (own != null) {
                own.closeNow();
            }
            throw e;
        }
    }

    /** Says whether any slot is taken, so that a buffer or a view may still reach the memory. */
    boolean isInUse() {
        List<SlotStack<RegisteredBuffer>> all = stacks;
        for (int i = 0; i < all.size(); i++) {
            if (all.get(i).taken() > 0) {
                return true;
            }
        }
        return false;
    }

    @Override
    public RegisteredBuffer newBuffer(SlotStack<RegisteredBuffer> stack, int slot, long offset, long length) {
        return new RegisteredBuffer(region, offset, length, stack, slot);
    }

    @Override
    public void divided(List<SlotStack<RegisteredBuffer>> parts) {
        stacks = parts;
    }

    @Override
    public long length() {
        return region.length();
    }

    @Override
    public boolean isOpen() {
        return region.isOpen();
    }

    @Override
    public ByteBuffer view(long offset, int length) {
        return isInUse() ? region.memory.view(offset, length) : region.buffer().unsafeView(offset, length);
    }

    @Override
    public void close() {
        region.closeNow();
    }

    @Override
    public String toString() {
        return region.toString();
    }
}

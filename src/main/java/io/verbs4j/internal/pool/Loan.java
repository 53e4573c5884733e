package io.verbs4j.internal.pool;

import io.verbs4j.internal.base.Reclaimer;
import io.verbs4j.model.RemoteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A loan whose slot can be reached other than through its buffer: by a view, a remote key or a window. Each has a claim,
 * and the slot is free once the loan has ended and the last claim is released. Most loans have no claim, and never get
 * this object. It does not refer to the buffer or a view, so the collector can find those unreachable. Thread-safe.
 */
public final class Loan {
    /** A remote key that opens the loan's buffer alone, and what revokes it. */
    public record Key(RemoteBuffer remote, Runnable revoke) {}

    private final SlotStack<?> stack;
    private final int slot;

    private volatile @Nullable Key key;
    private @Nullable Throwable closedAt;
    private int claims;
    private boolean viewed;
    private boolean abandoned;
    private boolean awaitsCollector;
    private boolean ended;
    private boolean returned;

    public Loan(SlotStack<?> stack, int slot) {
        this.stack = stack;
        this.slot = slot;
    }

    /** Keeps the slot until the result is run, which may be repeated. The loan must not have ended. */
    public synchronized Runnable claim() {
        Claim claim = new Claim();
        claims++;
        return claim;
    }

    /** Keeps the slot until a view is unreachable. */
    public void claimFor(Object view) {
        Runnable claim = claim();
        try {
            Reclaimer.watch(view, claim);
        } catch (RuntimeException | Error e) {
            claim.run();
            throw e;
        }
        synchronized (this) {
            viewed = true;
        }
    }

    /** Ends the loan once its buffer is unreachable, since the callback that would have closed it will never come. */
    public synchronized void endWhenUnreachable(Object buffer) {
        if (!abandoned) {
            Reclaimer.watch(buffer, () -> {
                revokeKey();
                end(null);
            });
            abandoned = true;
            awaitCollector();
        }
    }

    private void awaitCollector() {
        if (!awaitsCollector) {
            stack.allocator.collections.loanAwaits();
            awaitsCollector = true;
        }
    }

    public @Nullable Key key() {
        return key;
    }

    /** Makes a key the loan's own, unless it has one. Returns the one that it has afterwards. */
    public synchronized Key offer(Key offered) {
        Key present = key;
        if (present != null) {
            return present;
        }
        key = offered;
        return offered;
    }

    /** Returns once the key, if there is one, opens nothing. */
    public void revokeKey() {
        Key present = key;
        if (present != null) {
            present.revoke.run();
        }
    }

    /** Says that the buffer is closed, and that no request or copy holds it. It can be repeated. */
    public synchronized void end(@Nullable Throwable site) {
        if (!ended) {
            stack.closed(slot);
            if (viewed) {
                awaitCollector();
            }
            stack.lingering.incrementAndGet();
            closedAt = site;
            ended = true;
        }
        returnIfUnclaimed();
    }

    private void returnIfUnclaimed() {
        if (ended && claims == 0 && !returned) {
            stack.takeBack(slot, closedAt);
            returned = true;
            stack.lingering.decrementAndGet();
            if (awaitsCollector) {
                stack.allocator.collections.loanReturned();
            }
        }
    }

    private final class Claim implements Runnable {
        private boolean released;

        @Override
        public void run() {
            synchronized (Loan.this) {
                if (!released) {
                    released = true;
                    claims--;
                }
                returnIfUnclaimed();
            }
        }
    }
}

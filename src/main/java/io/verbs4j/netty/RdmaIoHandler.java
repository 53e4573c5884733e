package io.verbs4j.netty;

import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.util.concurrent.SingleThreadEventExecutor;
import io.netty.util.concurrent.ThreadAwareExecutor;
import io.verbs4j.internal.base.Log;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Makes an event loop of Netty 4.2.5 or later poll its RDMA channels, for the lowest latency: {@code new
 * MultiThreadIoEventLoopGroup(threads, RdmaIoHandler.newFactory())}. The loop polls only the channels that have moved data within
 * the spin time, and sleeps when there are none. It takes no other kind of channel.
 */
@SuppressWarnings("exports") // see module-info
public final class RdmaIoHandler implements IoHandler {
    private static final Duration DEFAULT_SPIN = Duration.ofNanos(200_000);
    private static final Duration LONGEST_SPIN = Duration.ofMinutes(1);
    private static final String CANNOT_POLL = "closing a channel that cannot be polled";

    /** After so long without work, the loop offers its core between polls: the thread that it waits for may need it. */
    private static final long YIELD_NANOS = 5_000;

    /** Two yields of this length, with fewer than so many short ones between them, start a pause of this length. */
    private static final long LONG_YIELD_NANOS = 1_000_000;

    private static final int SUSPICIOUS_YIELDS = 8;
    private static final long PAUSE_NANOS = 50_000_000;

    private final ThreadAwareExecutor executor;
    private final long spinNanos;
    private final Set<PolledRegistration> registered = ConcurrentHashMap.newKeySet();
    private final List<PolledRegistration> busy = new ArrayList<>();
    private final Runnable closeAll = this::prepareToDestroy;

    /** Set by a long yield, and counted down by short ones. */
    private int suspicion;

    private long resumeSpinningAt = System.nanoTime();
    private volatile boolean woken;
    private volatile @Nullable Thread sleeper;

    private RdmaIoHandler(ThreadAwareExecutor executor, long spinNanos) {
        this.executor = executor;
        this.spinNanos = spinNanos;
    }

    /** Returns a factory of handlers that spin for 200 microseconds. */
    public static IoHandlerFactory newFactory() {
        return newFactory(DEFAULT_SPIN);
    }

    /** Returns a factory of handlers that poll a channel for so long after its last read or write, at most a minute. */
    public static IoHandlerFactory newFactory(Duration spin) {
        if (spin.isNegative() || spin.compareTo(LONGEST_SPIN) > 0) {
            throw new IllegalArgumentException("the spin time must be from zero to a minute, not " + spin);
        }
        return new IoHandlerFactory() {
            @Override
            public IoHandler newHandler(ThreadAwareExecutor executor) {
                return new RdmaIoHandler(executor, spin.toNanos());
            }

            @Override
            public boolean isChangingThreadSupported() {
                return true;
            }
        };
    }

    /** A shutdown that begins while the loop runs its tasks can skip {@link #prepareToDestroy}. */
    @Override
    public void initialize() {
        if (executor instanceof SingleThreadEventExecutor loop) {
            loop.addShutdownHook(closeAll);
        }
    }

    @Override
    public int run(IoHandlerContext context) {
        long start = System.nanoTime();
        long now = start;
        int handled = pollBusy(now);
        if (handled == 0 && context.canBlock()) {
            long limit = context.delayNanos(start);
            while (handled == 0 && !woken && now - start < limit) {
                if (busy.isEmpty()) {
                    sleep(limit - (now - start));
                    break;
                }
                now = now - start > YIELD_NANOS ? offerCore(now) : System.nanoTime();
                handled = pollBusy(now);
            }
        }
        // The loop looks at its tasks next, so a wake-up that is cleared here is not lost.
        if (woken) {
            woken = false;
        }
        if (context.shouldReportActiveIoTime()) {
            context.reportActiveIoTime(handled == 0 ? 0 : System.nanoTime() - now);
        }
        return handled;
    }

    /**
     * Yields, and returns the time. If other work keeps taking the core for long, spinning pauses: the system wakes a thread that
     * has slept ahead of such work, but not one that has yielded.
     */
    @SuppressWarnings("ThreadPriorityCheck") // nothing but speed depends on the yield
    private long offerCore(long before) {
        Thread.yield();
        long now = System.nanoTime();
        if (now - before < LONG_YIELD_NANOS) {
            suspicion = Math.max(0, suspicion - 1);
        } else {
            resumeSpinningAt = suspicion > 0 ? now + PAUSE_NANOS : resumeSpinningAt;
            suspicion = SUSPICIOUS_YIELDS;
        }
        return now;
    }

    /** Polls each busy channel once, and returns how many had work. Their handlers may add to the list meanwhile. */
    private int pollBusy(long now) {
        int handled = 0;
        for (int at = busy.size() - 1; at >= 0; at--) {
            PolledRegistration each = busy.get(at);
            boolean gone = each.isCancelled() || !each.channel.isOpen();
            if (each.moved) {
                each.moved = false;
                each.movedAt = now;
            }
            if (gone || now - each.movedAt >= spinNanos || now - resumeSpinningAt < 0) {
                busy.set(at, busy.get(busy.size() - 1));
                busy.remove(busy.size() - 1);
                each.polled = false;
            }
            if (!gone && poll(each)) {
                handled++;
            }
        }
        return handled;
    }

    /** A channel that has left the list gets a last full turn, in which it asks for an event. */
    private static boolean poll(PolledRegistration each) {
        try {
            if (each.polled) {
                return each.channel.poll();
            }
            each.channel.process();
        } catch (RuntimeException | Error e) {
            Log.warning(CANNOT_POLL, e);
            each.close();
        }
        return true;
    }

    private void sleep(long nanos) {
        sleeper = Thread.currentThread();
        // An interrupt that a handler left behind would end every sleep at once.
        Thread.interrupted();
        if (!woken) {
            LockSupport.parkNanos(this, nanos);
        }
        sleeper = null;
    }

    void startPolling(PolledRegistration registration) {
        busy.add(registration);
    }

    @Override
    public void wakeup() {
        if (!executor.isExecutorThread(Thread.currentThread())) {
            woken = true;
            LockSupport.unpark(sleeper);
        }
    }

    @Override
    public void prepareToDestroy() {
        registered.forEach(PolledRegistration::close);
    }

    @Override
    public void destroy() {
        prepareToDestroy();
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> type) {
        return type == PolledRegistration.class;
    }

    @Override
    public IoRegistration register(IoHandle handle) {
        if (!(handle instanceof PolledRegistration member)) {
            throw new IllegalArgumentException("an RdmaIoHandler takes only RDMA channels, not " + handle);
        }
        registered.add(member);
        return new IoRegistration() {
            @Override
            @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Netty's signature
            public <T> T attachment() {
                return (T) RdmaIoHandler.this;
            }

            @Override
            public long submit(IoOps operations) {
                throw new UnsupportedOperationException("an RDMA channel posts its own requests");
            }

            @Override
            public boolean isValid() {
                return registered.contains(member);
            }

            @Override
            public boolean cancel() {
                return registered.remove(member);
            }
        };
    }
}

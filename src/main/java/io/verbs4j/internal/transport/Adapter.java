package io.verbs4j.internal.transport;

import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Log;
import io.verbs4j.model.RdmaException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A domain and a pool that links share. It is counted, and its last user closes what it opened. A server has its own, and
 * clients share one for each device and cap. Thread-safe; only the methods that say "soon", and {@link #giveBack}, never block.
 */
final class Adapter {
    private static final int MOST_ROUTES = 1024;
    private static final String REFUSED = "a busy connection carries on in small frames";

    /** Guards the list and each adapter's count and routes. It is no monitor, since opening a device may wait. */
    private static final ReentrantLock LOCK = new ReentrantLock();

    private static final List<Adapter> OF_CLIENTS = new ArrayList<>();

    final ProtectionDomain domain;
    private final BufferPool pool;
    private final boolean ownsDevice;
    private final AtomicBoolean trimming = new AtomicBoolean();

    /** Addresses that are known to be reached through this device. */
    private final Set<InetAddress> routes = new HashSet<>();

    private int users = 1;

    Adapter(ProtectionDomain domain, long poolBytes, boolean ownsDevice) {
        this.domain = domain;
        this.ownsDevice = ownsDevice;
        pool = domain.bufferPool(poolBytes).name("busy connections").build();
    }

    /** Takes over a device. */
    static Adapter owning(Device device, long poolBytes) {
        try {
            return new Adapter(device.newProtectionDomain(), poolBytes, true);
        } catch (RuntimeException | Error e) {
            device.close();
            throw e;
        }
    }

    static Adapter towards(InetAddress peer, Settings settings) throws InterruptedException {
        ProtectionDomain given = settings.domain();
        long cap = settings.poolBytes();
        if (given != null) {
            return share(cap, each -> each.domain == given && !each.ownsDevice, () -> new Adapter(given, cap, false));
        }
        LOCK.lock();
        try {
            Adapter known = find(cap, each -> each.routes.contains(peer));
            if (known != null) {
                return known;
            }
        } finally {
            LOCK.unlock();
        }
        Device device = Rdma.openFor(peer, settings.handshakeTimeout());
        Adapter adapter = share(
                cap,
                each -> each.ownsDevice && each.domain.device().name().equals(device.name()),
                () -> owning(device, cap));
        if (adapter.domain.device() != device) {
            device.close();
        }
        adapter.remember(peer);
        return adapter;
    }

    private static Adapter share(long cap, Predicate<Adapter> fits, Supplier<Adapter> open) {
        LOCK.lock();
        try {
            Adapter adapter = find(cap, fits);
            if (adapter == null) {
                adapter = open.get();
                OF_CLIENTS.add(adapter);
            }
            return adapter;
        } finally {
            LOCK.unlock();
        }
    }

    private static @Nullable Adapter find(long cap, Predicate<Adapter> fits) {
        for (Adapter each : OF_CLIENTS) {
            if (each.pool.maxBytes() == cap && each.pool.isOpen() && fits.test(each)) {
                each.users++;
                return each;
            }
        }
        return null;
    }

    private void remember(InetAddress peer) {
        LOCK.lock();
        try {
            if (routes.size() == MOST_ROUTES) {
                routes.clear();
            }
            routes.add(peer);
        } finally {
            LOCK.unlock();
        }
    }

    /** Takes another share, unless the last one has gone. */
    boolean retain() {
        LOCK.lock();
        try {
            users += users > 0 ? 1 : 0;
            return users > 0;
        } finally {
            LOCK.unlock();
        }
    }

    void release() {
        LOCK.lock();
        try {
            if (--users > 0) {
                return;
            }
            OF_CLIENTS.remove(this);
        } finally {
            LOCK.unlock();
        }
        LinkResources.closeQuietly(ownsDevice ? domain.device() : pool);
    }

    /** Takes buffers from the pool on a thread that may block. It gives fewer, or none, when the pool has no more. */
    CompletableFuture<List<RegisteredBuffer>> allocateSoon(int size, int count) {
        return CompletableFuture.supplyAsync(
                () -> {
                    List<RegisteredBuffer> buffers = new ArrayList<>(count);
                    try {
                        while (buffers.size() < count
                                && pool.tryAllocate(size).map(buffers::add).isPresent()) {}
                    } catch (RdmaException | IllegalStateException | OutOfMemoryError refusal) {
                        Log.debug(REFUSED, refusal);
                    }
                    return buffers;
                },
                CallbackThreads::execute);
    }

    void giveBack(List<RegisteredBuffer> buffers) {
        buffers.forEach(RegisteredBuffer::close);
        trimSoon();
    }

    /** Unpins the slabs that no link uses. */
    void trimSoon() {
        if (pool.pinnedBytes() > 0 && trimming.compareAndSet(false, true)) {
            CallbackThreads.execute(() -> {
                trimming.set(false);
                try {
                    pool.trim();
                } catch (RdmaException | IllegalStateException closed) {
                    Log.debug("the pool was closed before its trim", closed);
                }
            });
        }
    }
}

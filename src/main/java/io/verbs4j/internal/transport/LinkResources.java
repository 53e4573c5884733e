package io.verbs4j.internal.transport;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Resource;
import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Log;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.RdmaException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The verbs objects of one link, and their release on a thread that may block. Thread-safe. */
public final class LinkResources {
    private static final int INLINE_BYTES = 128;

    final CompletionQueue completions;
    final MemoryRegion region;
    final QueuePair queuePair;

    /** Whether a send's completion proves that it has arrived. */
    final boolean acknowledges;

    private final Adapter adapter;
    private final CompletableFuture<Void> released = new CompletableFuture<>();
    private final CompletableFuture<Void> finished = new CompletableFuture<>();

    /** The link and its owner. The owner's buffers live in the adapter's domain, which must outlast a broken link. */
    private final AtomicInteger users = new AtomicInteger(2);

    private volatile InetSocketAddress localAddress = new InetSocketAddress(0);
    private volatile InetSocketAddress remoteAddress = localAddress;

    LinkResources(Adapter adapter) {
        this.adapter = adapter;
        ProtectionDomain domain = adapter.domain;
        acknowledges = domain.device().supports(Capability.ACKNOWLEDGED_DELIVERY);
        CompletionQueue queue = null;
        MemoryRegion memory = null;
        try {
            queue = domain.device().newCompletionQueue(Outbound.DEPTH + Credits.RECEIVES);
            memory = domain.allocate("connection", Inbound.REGION_BYTES + Outbound.REGION_BYTES, Access.LOCAL_WRITE);
            queuePair = build(domain.queuePair(queue)
                    .sendDepth(Outbound.DEPTH)
                    .receiveDepth(Credits.RECEIVES)
                    .sendSegments(2));
        } catch (RuntimeException | Error e) {
            closeQuietly(queue);
            closeQuietly(memory);
            adapter.release();
            throw e;
        }
        completions = queue;
        region = memory;
    }

    private static QueuePair build(QueuePairBuilder builder) {
        try {
            return builder.maxInline(INLINE_BYTES).build();
        } catch (RdmaException noInlineData) {
            return builder.maxInline(0).build();
        }
    }

    void connected(Connection connection) {
        localAddress = connection.localAddress();
        remoteAddress = connection.remoteAddress();
    }

    public InetSocketAddress localAddress() {
        return localAddress;
    }

    public InetSocketAddress remoteAddress() {
        return remoteAddress;
    }

    public ProtectionDomain domain() {
        return adapter.domain;
    }

    /** Completes once the link has ended, and the device touches no memory for it any more. */
    public CompletableFuture<Void> released() {
        return released;
    }

    /** Completes once the owner has closed the link too, and nothing of it is left. */
    public CompletableFuture<Void> finished() {
        return finished;
    }

    void trimSoon() {
        adapter.trimSoon();
    }

    void releaseSoon() {
        CallbackThreads.execute(this::release);
    }

    /** Keeps the pool open, for a loan that may outlast the owner's close, until one more {@link #ownerDone}. */
    public void retain() {
        users.incrementAndGet();
    }

    public void ownerDone() {
        if (users.decrementAndGet() == 0) {
            CallbackThreads.execute(this::finish);
        }
    }

    /** Releases everything of a link that never started. */
    void abandon() {
        users.decrementAndGet();
        release();
    }

    private void release() {
        closeQuietly(queuePair);
        closeQuietly(completions);
        closeQuietly(region);
        adapter.trimSoon();
        released.complete(null);
        if (users.decrementAndGet() == 0) {
            finish();
        }
    }

    private void finish() {
        try {
            adapter.release();
        } finally {
            finished.complete(null);
        }
    }

    /** A close can report lost sends. That is only logged, since the link reports its own failure. */
    static void closeQuietly(@Nullable Resource resource) {
        try {
            if (resource != null) {
                resource.close();
            }
        } catch (RdmaException e) {
            Log.debug("closed a part of a broken connection", e);
        }
    }

    @Override
    public String toString() {
        return "the connection with " + remoteAddress.getHostString() + ":" + remoteAddress.getPort();
    }
}

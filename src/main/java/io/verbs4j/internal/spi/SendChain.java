package io.verbs4j.internal.spi;

import io.verbs4j.model.Access;
import java.util.Set;

/** Staged requests of a send queue. Every number is in host order. A request is unsignaled until {@link #signal}. */
public interface SendChain extends Chain {
    int FENCE = 1;
    int SOLICITED = 4;
    int INLINE = 8;

    /** The request's extra value is immediate data. */
    int IMMEDIATE = 16;

    /** The extra value of a send is a key for the peer to invalidate. */
    int INVALIDATE = 32;

    void send(int request, long id, int segments, int flags, int extra);

    /** Addresses a request that {@link #send} has just set. */
    void destination(int request, long addressHandle, int queuePairNumber, int queueKey);

    void write(int request, long id, int segments, int flags, int extra, long address, int key);

    void read(int request, long id, int segments, int flags, long address, int key);

    void compareAndSwap(int request, long id, int flags, long address, int key, long expected, long replacement);

    void fetchAndAdd(int request, long id, int flags, long address, int key, long addend);

    /** Called only if the queue pair's shape has atomic writes. The peer stores the value in little-endian order. */
    default void atomicWrite(int request, long id, int flags, long address, int key, long value) {
        throw new AssertionError("this queue pair has no atomic writes");
    }

    /** Stages a bind, under a new key. The core posts it before the window or the region can be destroyed. */
    void bind(
            int request,
            long id,
            NativeWindow window,
            NativeRegion region,
            long address,
            long length,
            Set<Access> access);

    /** Stages an invalidation. The window may be destroyed before the post. */
    void invalidate(int request, long id, NativeWindow window);

    void signal(int request);
}

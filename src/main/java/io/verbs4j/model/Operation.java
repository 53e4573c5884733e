package io.verbs4j.model;

/** What a request asked for. It is known for failed requests too. */
public enum Operation {
    /** A send. */
    SEND,
    /** An RDMA write. */
    WRITE,
    /** An RDMA read. */
    READ,
    /** An atomic compare-and-swap. */
    COMPARE_AND_SWAP,
    /** An atomic fetch-and-add. */
    FETCH_AND_ADD,
    /** The binding of a memory window. */
    BIND,
    /** The local invalidation of a memory window. */
    INVALIDATE,
    /** A receive. */
    RECEIVE,
    /** A write of 8 bytes in one piece. */
    ATOMIC_WRITE
}

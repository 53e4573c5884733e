package io.verbs4j.internal.spi;

/** Staged receives. */
public interface ReceiveChain extends Chain {
    void receive(int request, long id, int segments);
}

package io.verbs4j;

import io.verbs4j.model.Status;

/**
 * An order to fail those requests of a queue, numbered from {@code from} up to {@code to}, that are still outstanding
 * when the poller gets to it.
 *
 * @param last whether the queue is closed, and leaves its completion queue afterwards
 */
record Settlement(WorkQueue queue, long from, long to, Status status, boolean last) {}

package io.verbs4j.model;

/**
 * What a send queue or a receive queue has done since it was made.
 *
 * @param requests those that it accepted, whether or not they have completed
 * @param bytes moved by the requests whose success has been reported
 * @param failures the requests whose failure has been reported, with those that were flushed or cancelled
 */
public record QueueCounters(long requests, long bytes, long failures) {}

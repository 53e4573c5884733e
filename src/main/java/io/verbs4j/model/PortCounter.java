package io.verbs4j.model;

/**
 * One of a port's counters. It covers every process of the host, but on the software device this process alone.
 *
 * @param name as the kernel or the driver calls it, such as {@code symbol_error}
 * @param value the total, in the counter's own unit: {@code port_xmit_data} and {@code port_rcv_data} count 4 bytes as 1
 * @param ofDriver true for the driver's own ({@code hw_counters} in sysfs), false for InfiniBand's ({@code counters})
 */
public record PortCounter(String name, long value, boolean ofDriver) {}

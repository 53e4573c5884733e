package io.verbs4j.model;

import java.util.List;
import java.util.Set;

/** What a device said of itself at one moment ({@code ibv_query_device}). Immutable. */
public interface DeviceInfo {
    /** Returns the name that opens the device, such as {@code mlx5_0}. */
    String name();

    /** Returns the back end's name: {@code ibverbs}, {@code soft}, {@code networkdirect} or {@code winverbs}. */
    String provider();

    /** Returns the node GUID as an unsigned number. */
    long guid();

    /** Returns the firmware version. */
    String firmware();

    /** Returns the vendor's IEEE number. */
    int vendorId();

    /** Returns the vendor's part number. */
    int partId();

    /** Returns the ports, in order. Port numbers start at 1. */
    List<PortInfo> ports();

    /** Returns what the device can do. */
    Set<Capability> capabilities();

    /** Returns one of the device's limits, or 0 if it lacks the thing. */
    long limit(Limit limit);

    /** Says whether the device has a capability. */
    default boolean supports(Capability capability) {
        return capabilities().contains(capability);
    }

    /** Says whether this is the library's own software device. Soft-RoCE is not: it is a kernel driver. */
    default boolean isSoftware() {
        return provider().equals("soft");
    }
}

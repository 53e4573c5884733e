package io.verbs4j.internal.spi;

import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Limit;
import io.verbs4j.model.PortInfo;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A back end's answer to a device query. */
public record DeviceDescription(
        String name,
        String provider,
        long guid,
        String firmware,
        int vendorId,
        int partId,
        List<PortInfo> ports,
        Set<Capability> capabilities,
        Map<Limit, Long> limits)
        implements DeviceInfo {
    public DeviceDescription {
        ports = List.copyOf(ports);
        capabilities = Collections.unmodifiableSet(EnumSet.copyOf(capabilities));
        limits = Map.copyOf(limits);
    }

    @Override
    public long limit(Limit limit) {
        return limits.getOrDefault(limit, 0L);
    }

    @Override
    public String toString() {
        return name + " (" + provider + ")";
    }
}

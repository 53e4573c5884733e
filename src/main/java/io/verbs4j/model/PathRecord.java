package io.verbs4j.model;

import java.util.Objects;
import java.util.OptionalDouble;

/**
 * The way from one InfiniBand port to another, as the subnet administrator gives it (PathRecord).
 *
 * @param sourceGid the GID of the port where it starts
 * @param sourceLid the LID to send from
 * @param destinationGid the GID of the port where it ends
 * @param destinationLid the LID to send to
 * @param partitionKey the P_Key of a partition that has both ports
 * @param serviceLevel from 0 to 15
 * @param mtu the largest packet that every link takes, in bytes
 * @param rate the InfiniBand code for the rate of the slowest link
 * @param packetLifetime a packet is under way for at most 4.096 µs times two to this power
 * @param hopLimit 0 within one subnet
 * @param trafficClass for the global route header
 * @param flowLabel for the global route header
 */
public record PathRecord(
        Gid sourceGid,
        int sourceLid,
        Gid destinationGid,
        int destinationLid,
        int partitionKey,
        int serviceLevel,
        int mtu,
        int rate,
        int packetLifetime,
        int hopLimit,
        int trafficClass,
        int flowLabel) {

    /** Gb/s by rate code, as in {@code enum ibv_rate}. */
    private static final double[] RATES = {
        0, 0, 2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600, 800, 1200
    };

    /** Checks that each number fits its field. */
    public PathRecord {
        Objects.requireNonNull(sourceGid);
        Objects.requireNonNull(destinationGid);
        Values.inRange("a LID", sourceLid, 0, 0xffff);
        Values.inRange("a LID", destinationLid, 0, 0xffff);
        Values.inRange("a P_Key", partitionKey, 0, 0xffff);
        Values.inRange("a service level", serviceLevel, 0, 15);
        Values.mtu(mtu);
        Values.inRange("a rate code", rate, 0, 63);
        Values.inRange("a packet lifetime", packetLifetime, 0, 63);
        Values.inRange("a hop limit", hopLimit, 0, 255);
        Values.inRange("a traffic class", trafficClass, 0, 255);
        Values.inRange("a flow label", flowLabel, 0, 0xfffff);
    }

    /** Returns the rate in Gb/s, unless this release does not know the code. */
    public OptionalDouble gigabitsPerSecond() {
        return rate < RATES.length && RATES[rate] > 0 ? OptionalDouble.of(RATES[rate]) : OptionalDouble.empty();
    }

    /**
     * Returns the path in the form that an address handle or a queue pair takes.
     *
     * @throws IllegalArgumentException if the path does not start at that port, or the port's LID has changed since
     */
    public AddressVector toAddressVector(PortInfo source) {
        int pathBits = sourceLid - source.lid();
        GidEntry gid = source.gids().stream()
                .filter(entry -> entry.gid().equals(sourceGid) && pathBits >= 0 && pathBits < 128)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("the path starts at GID " + sourceGid + " and LID "
                        + sourceLid + ", not at " + source + ". Ask for it through that port"));
        AddressVector.Builder path = AddressVector.builder(source.number())
                .lid(destinationLid)
                .sourcePathBits(pathBits)
                .serviceLevel(serviceLevel)
                .staticRate(rate);
        if (hopLimit > 0 || source.needsGlobalRoute()) {
            path.global(destinationGid, gid.index())
                    .hopLimit(Math.max(1, hopLimit))
                    .trafficClass(trafficClass)
                    .flowLabel(flowLabel);
        }
        return path.build();
    }
}

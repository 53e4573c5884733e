package io.verbs4j.model;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The path to a peer ({@code ibv_ah_attr}). Immutable. */
public final class AddressVector {
    private final int port;
    private final int lid;
    private final int serviceLevel;
    private final int sourcePathBits;
    private final int staticRate;
    private final Gid gid;
    private final int sourceGidIndex;
    private final int hopLimit;
    private final int trafficClass;
    private final int flowLabel;

    private AddressVector(Builder builder) {
        port = builder.port;
        lid = builder.lid;
        serviceLevel = builder.serviceLevel;
        sourcePathBits = builder.sourcePathBits;
        staticRate = builder.staticRate;
        gid = builder.gid;
        sourceGidIndex = builder.sourceGidIndex;
        hopLimit = builder.hopLimit;
        trafficClass = builder.trafficClass;
        flowLabel = builder.flowLabel;
    }

    /** Starts a path that leaves through a local port. */
    public static Builder builder(int port) {
        return new Builder(port);
    }

    /** Returns the local port. */
    public int port() {
        return port;
    }

    /** Returns the peer's LID. */
    public int lid() {
        return lid;
    }

    /** Returns the service level. */
    public int serviceLevel() {
        return serviceLevel;
    }

    /** Returns the source path bits. */
    public int sourcePathBits() {
        return sourcePathBits;
    }

    /** Returns the InfiniBand rate code, or 0 for the port's rate. */
    public int staticRate() {
        return staticRate;
    }

    /** Says whether packets carry a global route header, which they do when the path has a GID. */
    public boolean isGlobal() {
        return !gid.equals(Gid.NONE);
    }

    /** Returns the peer's GID, or {@link Gid#NONE}. */
    public Gid gid() {
        return gid;
    }

    /** Returns the index of the local GID. */
    public int sourceGidIndex() {
        return sourceGidIndex;
    }

    /** Returns the hop limit. */
    public int hopLimit() {
        return hopLimit;
    }

    /** Returns the traffic class. */
    public int trafficClass() {
        return trafficClass;
    }

    /** Returns the flow label. */
    public int flowLabel() {
        return flowLabel;
    }

    private List<Object> fields() {
        return List.of(
                port,
                lid,
                serviceLevel,
                sourcePathBits,
                staticRate,
                gid,
                sourceGidIndex,
                hopLimit,
                trafficClass,
                flowLabel);
    }

    @Override
    @SuppressWarnings("exports") // see module-info
    public boolean equals(@Nullable Object other) {
        return other instanceof AddressVector that && fields().equals(that.fields());
    }

    @Override
    public int hashCode() {
        return fields().hashCode();
    }

    @Override
    public String toString() {
        return "port " + port + " to "
                + (isGlobal() ? "GID " + gid + " from GID index " + sourceGidIndex : "LID " + lid);
    }

    /** Builds an {@link AddressVector}. Every number is 0 by default, except the hop limit. Not thread-safe. */
    public static final class Builder {
        private final int port;
        private int lid;
        private int serviceLevel;
        private int sourcePathBits;
        private int staticRate;
        private Gid gid = Gid.NONE;
        private int sourceGidIndex;
        private int hopLimit = 64;
        private int trafficClass;
        private int flowLabel;

        private Builder(int port) {
            this.port = Values.inRange("a port", port, 1, 255);
        }

        /** Sets the peer's LID. */
        public Builder lid(int lid) {
            this.lid = Values.inRange("a LID", lid, 0, 0xffff);
            return this;
        }

        /** Sets the service level. */
        public Builder serviceLevel(int serviceLevel) {
            this.serviceLevel = Values.inRange("a service level", serviceLevel, 0, 15);
            return this;
        }

        /** Sets the source path bits. */
        public Builder sourcePathBits(int sourcePathBits) {
            this.sourcePathBits = Values.inRange("the source path bits", sourcePathBits, 0, 127);
            return this;
        }

        /** Sets the InfiniBand rate code. */
        public Builder staticRate(int staticRate) {
            this.staticRate = Values.inRange("a rate code", staticRate, 0, 255);
            return this;
        }

        /** Routes by GID, as Ethernet ports must: to the peer's GID, from the local one at an index. */
        public Builder global(Gid gid, int sourceGidIndex) {
            this.gid = Objects.requireNonNull(gid);
            this.sourceGidIndex = Values.inRange("a GID index", sourceGidIndex, 0, 255);
            return this;
        }

        /** Sets the hop limit; 64 by default. */
        public Builder hopLimit(int hopLimit) {
            this.hopLimit = Values.inRange("a hop limit", hopLimit, 0, 255);
            return this;
        }

        /** Sets the traffic class. */
        public Builder trafficClass(int trafficClass) {
            this.trafficClass = Values.inRange("a traffic class", trafficClass, 0, 255);
            return this;
        }

        /** Sets the flow label. */
        public Builder flowLabel(int flowLabel) {
            this.flowLabel = Values.inRange("a flow label", flowLabel, 0, 0xfffff);
            return this;
        }

        /** Returns the path. */
        public AddressVector build() {
            return new AddressVector(this);
        }
    }
}

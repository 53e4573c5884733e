package io.verbs4j.internal.spi;

import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;

/** One entry of a GID table. */
public record GidDescription(int index, Gid gid, GidEntry.Type type, boolean isLocal) implements GidEntry {
    public GidDescription(int index, Gid gid, GidEntry.Type type) {
        this(index, gid, type, true);
    }

    @Override
    public String toString() {
        return "GID " + index + ": " + gid + " (" + type + (isLocal ? ")" : ", of another network namespace)");
    }
}

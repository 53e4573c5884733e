package io.verbs4j.internal.spi;

import io.verbs4j.model.Gid;
import io.verbs4j.model.GidEntry;

/** One entry of a GID table. */
public record GidDescription(int index, Gid gid, GidEntry.Type type) implements GidEntry {
    @Override
    public String toString() {
        return "GID " + index + ": " + gid + " (" + type + ")";
    }
}

package io.verbs4j;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A reusable scatter/gather list ({@code ibv_sge}). A queue copies it when it accepts a request, so it can be refilled at
 * once. Not thread-safe.
 */
public final class Segments {
    private @Nullable RegisteredBuffer[] buffers = new RegisteredBuffer[2];

    /** Two values a segment: its offset and its length. */
    private long[] ranges = new long[4];

    private int count;

    /** Creates an empty list. */
    public Segments() {}

    /** Appends a whole buffer. */
    public Segments add(RegisteredBuffer buffer) {
        return add(buffer, 0, buffer.length);
    }

    /** Appends a range. An empty one is left out, since some devices read a length of 0 as 2 GiB. */
    public Segments add(RegisteredBuffer buffer, long offset, long length) {
        buffer.checkRange(offset, length);
        if (length > 0) {
            if (count == buffers.length) {
                buffers = Arrays.copyOf(buffers, 2 * count);
                ranges = Arrays.copyOf(ranges, 4 * count);
            }
            buffers[count] = buffer;
            ranges[2 * count] = offset;
            ranges[2 * count + 1] = length;
            count++;
        }
        return this;
    }

    /** Empties the list. */
    public Segments clear() {
        Arrays.fill(buffers, 0, count, null);
        count = 0;
        return this;
    }

    /** Returns the number of segments. */
    public int count() {
        return count;
    }

    /** Returns the sum of the segments' lengths. */
    public long length() {
        long total = 0;
        for (int part = 0; part < count; part++) {
            total += length(part);
        }
        return total;
    }

    // A queue reads each value once and checks it again, so that a list which two threads share cannot harm it.

    RegisteredBuffer buffer(int part) {
        return Objects.requireNonNull(buffers[part], "the segments changed while they were being posted");
    }

    long offset(int part) {
        return ranges[2 * part];
    }

    long length(int part) {
        return ranges[2 * part + 1];
    }
}

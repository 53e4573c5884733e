package io.verbs4j;

import io.verbs4j.internal.os.Memory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;

/**
 * Moves bytes between a buffer and a channel. The JDK's channels keep no reference to what they are given, so they get
 * the memory itself while the buffer is held. Any other channel might, and gets a copy.
 */
final class ChannelCopies {
    private static final int LONGEST_DIRECT = 1 << 30;
    private static final int LONGEST_COPY = 64 << 10;

    private ChannelCopies() {}

    /** The range starts at {@code at} in the buffer's region, and has been checked. */
    static int read(ReadableByteChannel channel, RegisteredBuffer buffer, long at, int count) throws IOException {
        buffer.holdOrThrow();
        try {
            ByteBuffer range = range(buffer.writableWindow(at), at, count);
            if (isTheJdks(channel)) {
                return channel.read(range);
            }
            ByteBuffer copy = ByteBuffer.allocate(Math.min(count, LONGEST_COPY));
            int read = channel.read(copy);
            range.put(copy.flip());
            return read;
        } finally {
            buffer.endAccess(true);
        }
    }

    static int write(WritableByteChannel channel, RegisteredBuffer buffer, long at, int count) throws IOException {
        buffer.holdOrThrow();
        try {
            ByteBuffer range = range(buffer.window(at), at, count);
            if (isTheJdks(channel)) {
                return channel.write(range);
            }
            int part = Math.min(count, LONGEST_COPY);
            return channel.write(ByteBuffer.allocate(part).put(0, range, 0, part));
        } finally {
            buffer.endAccess(true);
        }
    }

    private static ByteBuffer range(ByteBuffer window, long at, int count) {
        return window.slice(Memory.index(at), Math.min(count, LONGEST_DIRECT));
    }

    private static boolean isTheJdks(Object channel) {
        return channel.getClass().getModule() == Object.class.getModule();
    }
}

package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.Segments;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ReadOnlyBufferException;

/**
 * Finds the registered memory behind any Netty buffer, without allocating. Netty has no public way to ask where a slice
 * of a composite starts. But every view hands a transfer to or from a stream on to the buffers beneath it, with the right
 * ranges. Ours know these two streams and report their slots; any other tries to move bytes, which fails.
 */
final class SegmentFinder {
    private final Gatherer gatherer = new Gatherer();
    private final Scatterer scatterer = new Scatterer();
    private Segments segments = new Segments();

    void addSource(Segments into, ByteBuf buffer, int index, int length) {
        segments = into;
        try {
            buffer.getBytes(index, gatherer, length);
        } catch (IOException e) {
            throw unregistered(buffer);
        }
    }

    void addTarget(Segments into, ByteBuf buffer, int index, int length) {
        segments = into;
        try {
            buffer.setBytes(index, scatterer, length);
        } catch (ReadOnlyBufferException e) {
            throw new IllegalArgumentException(buffer + " is read-only, in whole or in part, and cannot take data", e);
        } catch (IOException e) {
            throw unregistered(buffer);
        }
    }

    /** Returns the buffer beneath all slices, duplicates and wrappers. */
    static ByteBuf root(ByteBuf buffer) {
        if (buffer instanceof RegisteredByteBuf) {
            return buffer;
        }
        ByteBuf root = buffer;
        for (ByteBuf inner = root.unwrap(); inner != null; inner = root.unwrap()) {
            root = inner;
        }
        return root;
    }

    private static IllegalArgumentException unregistered(ByteBuf buffer) {
        ByteBuf culprit = culprit(buffer);
        return new IllegalArgumentException("cannot post " + culprit + ": it is "
                + (culprit.isDirect() ? "a foreign direct buffer" : "a heap buffer")
                + ", not registered memory. Copy it into a buffer from a RegisteredByteBufAllocator");
    }

    private static ByteBuf culprit(ByteBuf buffer) {
        ByteBuf root = root(buffer);
        if (root instanceof CompositeByteBuf composite) {
            for (ByteBuf component : composite) {
                ByteBuf found = culprit(component);
                if (found.capacity() > 0
                        && !(found instanceof RegisteredByteBuf || found instanceof CompositeByteBuf)) {
                    return found;
                }
            }
        }
        return root;
    }

    final class Gatherer extends OutputStream {
        void found(RegisteredBuffer slot, int index, int length) {
            segments.add(slot, index, length);
        }

        @Override
        public void write(int value) throws IOException {
            throw new IOException("not registered");
        }
    }

    @SuppressWarnings("InputStreamSlowMultibyteRead") // it never gives a byte
    final class Scatterer extends InputStream {
        void found(RegisteredBuffer slot, int index, int length) {
            segments.add(slot, index, length);
        }

        @Override
        public int read() throws IOException {
            throw new IOException("not registered");
        }
    }
}

package io.verbs4j.message;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.util.concurrent.locks.ReentrantLock;

/** A channel's messages as plain bytes. Each write becomes one or more messages, and reads run across their bounds. */
final class ByteStream implements ByteChannel {
    private static final int LONGEST_PIECE = 1 << 20;
    private static final int TRANSFER_BYTES = 256 << 10;

    final InputStream input = new Input();
    final OutputStream output = new Output();
    volatile long readTimeout = Session.FOREVER;

    private final Session session;
    private final int piece;

    /** Keeps the pieces of one write together. */
    private final ReentrantLock writing = new ReentrantLock();

    ByteStream(Session session, int peerMaxMessage) {
        this.session = session;
        piece = Math.min(LONGEST_PIECE, peerMaxMessage);
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
        if (target.isReadOnly()) {
            throw new IllegalArgumentException("cannot read into a read-only buffer");
        }
        return target.hasRemaining() ? session.read(target, readTimeout) : 0;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        int count = source.remaining();
        int limit = source.limit();
        writing.lock();
        try {
            while (source.position() < limit) {
                session.send(source.limit(source.position() + Math.min(piece, limit - source.position())));
            }
            return count;
        } finally {
            writing.unlock();
            source.limit(limit);
        }
    }

    @Override
    public boolean isOpen() {
        return session.isOpen();
    }

    @Override
    public void close() throws IOException {
        session.close();
    }

    private final class Input extends InputStream {
        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public int read(byte[] target, int offset, int length) throws IOException {
            return ByteStream.this.read(ByteBuffer.wrap(target, offset, length));
        }

        @Override
        public long transferTo(OutputStream target) throws IOException {
            byte[] bytes = new byte[TRANSFER_BYTES];
            long total = 0;
            for (int count; (count = read(bytes, 0, bytes.length)) >= 0; total += count) {
                target.write(bytes, 0, count);
            }
            return total;
        }

        @Override
        public void close() throws IOException {
            session.close();
        }
    }

    private final class Output extends OutputStream {
        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] source, int offset, int length) throws IOException {
            ByteStream.this.write(ByteBuffer.wrap(source, offset, length));
        }

        @Override
        public void close() throws IOException {
            session.close();
        }
    }
}

package io.verbs4j.internal.transport;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * What each end says of itself in the private data of the connect or the accept.
 *
 * @param window how many data frames it takes before it grants more
 * @param largestClass the size class of the largest receive that it will post
 * @param timeoutMillis the silence after which it gives the other end up
 */
public record Hello(Content content, int window, int largestClass, int maxMessage, int timeoutMillis) {
    static final int LARGEST_MESSAGE = 1 << 30;
    static final int LEAST_TIMEOUT = 1000;
    static final int LONGEST_TIMEOUT = 86_400_000;
    static final int LARGEST_WINDOW = 60;

    private static final int BYTES = 16;
    private static final int VERSION = 1;

    /** "V4JM". */
    private static final int MAGIC = 0x4d4a3456;

    /** What the byte stream carries. */
    public enum Content {
        MESSAGES(1, "messages"),
        BYTES(2, "a Netty channel's bytes");

        private final int code;
        private final String text;

        Content(int code, String text) {
            this.code = code;
            this.text = text;
        }
    }

    static Hello of(Content content, Settings settings) {
        int timeout = (int) settings.peerTimeout().toMillis();
        return new Hello(content, Credits.WINDOW, Frame.LARGEST_CLASS, settings.maxMessage(), timeout);
    }

    byte[] toBytes() {
        return ByteBuffer.allocate(BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(MAGIC)
                .put((byte) VERSION)
                .put((byte) content.code)
                .put((byte) window)
                .put((byte) largestClass)
                .putInt(maxMessage)
                .putInt(timeoutMillis)
                .array();
    }

    /** Ignores what follows the hello, since InfiniBand and RoCE pad private data. Each message fits a rejection. */
    static Hello parse(byte[] data, Content expected) throws ProtocolException {
        ByteBuffer bytes = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
        if (data.length < BYTES || bytes.getInt() != MAGIC) {
            throw new ProtocolException("not the verbs4j message protocol");
        }
        int version = Byte.toUnsignedInt(bytes.get());
        if (version != VERSION) {
            throw new ProtocolException("protocol version " + version + ", expected " + VERSION);
        }
        if (bytes.get() != expected.code) {
            throw new ProtocolException("other content than " + expected.text);
        }
        return new Hello(
                expected,
                within("window", Byte.toUnsignedInt(bytes.get()), 1, LARGEST_WINDOW),
                within("size class", Byte.toUnsignedInt(bytes.get()), 0, Frame.LARGEST_CLASS),
                within("message limit", bytes.getInt(), 1, LARGEST_MESSAGE),
                within("timeout", bytes.getInt(), LEAST_TIMEOUT, LONGEST_TIMEOUT));
    }

    private static int within(String what, int value, int least, int most) throws ProtocolException {
        if (value < least || value > most) {
            throw new ProtocolException(
                    what + " " + Integer.toUnsignedString(value) + " is not in " + least + ".." + most);
        }
        return value;
    }
}

package io.verbs4j.model;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a peer must know to reach a queue pair. Send it over any channel you have. Immutable.
 *
 * <p>The encoding is big-endian: {@code 'V' 'E'}, version 1, type (0 RC, 1 UC, 2 UD), queue pair number (4 bytes),
 * first packet sequence number (4), Q_Key (4), LID (2), MTU (2), responder depth (1), three zeros, GID (16).
 */
public final class Endpoint {
    /** The size of the encoding. */
    public static final int BYTES = 40;

    private static final List<QueuePairType> TYPES = List.of(QueuePairType.RC, QueuePairType.UC, QueuePairType.UD);

    private final QueuePairType type;
    private final int number;
    private final int sequenceNumber;
    private final int queueKey;
    private final int lid;
    private final int mtu;
    private final int responderDepth;
    private final Gid gid;

    private Endpoint(Builder builder) {
        type = builder.type;
        number = builder.number;
        sequenceNumber = builder.sequenceNumber;
        queueKey = builder.queueKey;
        lid = builder.lid;
        mtu = builder.mtu;
        responderDepth = builder.responderDepth;
        gid = builder.gid;
    }

    /** Starts describing a peer that does not use verbs4j, from its queue pair number. */
    public static Builder builder(int number) {
        return new Builder(number);
    }

    /**
     * Reads what {@link #toBytes()} wrote. Zeros may follow, as in private data.
     *
     * @throws IllegalArgumentException if the bytes are anything else
     */
    public static Endpoint fromBytes(byte[] bytes) {
        ByteBuffer in = Values.afterHeader("Endpoint", 'E', BYTES, bytes);
        QueuePairType type = TYPES.get(Values.inRange("the queue pair type", in.get(), 0, TYPES.size() - 1));
        Builder builder = builder(in.getInt())
                .type(type)
                .sequenceNumber(in.getInt())
                .queueKey(in.getInt())
                .lid(in.getChar())
                .mtu(in.getChar())
                .responderDepth(in.get() & 0xff);
        if (in.get() != 0 || in.getShort() != 0) {
            throw new IllegalArgumentException("the reserved bytes of an encoded Endpoint are not zero");
        }
        return builder.gid(Gid.of(Arrays.copyOfRange(bytes, in.position(), BYTES)))
                .build();
    }

    /** Returns the encoding, which is the same on every system. */
    public byte[] toBytes() {
        return Values.header('E', BYTES)
                .put((byte) TYPES.indexOf(type))
                .putInt(number)
                .putInt(sequenceNumber)
                .putInt(queueKey)
                .putShort((short) lid)
                .putShort((short) mtu)
                .put((byte) responderDepth)
                .put(new byte[3])
                .put(gid.toBytes())
                .array();
    }

    /** Returns the queue pair's type. */
    public QueuePairType type() {
        return type;
    }

    /** Returns the queue pair's number (QPN). */
    public int number() {
        return number;
    }

    /** Returns the sequence number (PSN) of the first packet that it sends. */
    public int sequenceNumber() {
        return sequenceNumber;
    }

    /** Returns the Q_Key of a UD queue pair, unsigned. */
    public int queueKey() {
        return queueKey;
    }

    /** Returns the port's LID. */
    public int lid() {
        return lid;
    }

    /** Returns the largest MTU that it accepts, in bytes. */
    public int mtu() {
        return mtu;
    }

    /** Returns how many reads and atomics it serves at once. */
    public int responderDepth() {
        return responderDepth;
    }

    /** Returns its GID, or {@link Gid#NONE}. */
    public Gid gid() {
        return gid;
    }

    @Override
    @SuppressWarnings("exports") // see module-info
    public boolean equals(@Nullable Object other) {
        return other instanceof Endpoint that && Arrays.equals(toBytes(), that.toBytes());
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(toBytes());
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%s endpoint 0x%06x at GID %s, LID %d, MTU %d", type, number, gid, lid, mtu);
    }

    /** Builds an {@link Endpoint}. Not thread-safe. */
    public static final class Builder {
        private final int number;
        private QueuePairType type = QueuePairType.RC;
        private int sequenceNumber;
        private int queueKey;
        private int lid;
        private int mtu = 1024;
        private int responderDepth = 1;
        private Gid gid = Gid.NONE;

        private Builder(int number) {
            this.number = Values.inRange("a queue pair number", number, 0, Values.MAX_24_BITS);
        }

        /** Sets the type; RC by default. */
        public Builder type(QueuePairType type) {
            this.type = Objects.requireNonNull(type);
            return this;
        }

        /** Sets the first packet sequence number; 0 by default. */
        public Builder sequenceNumber(int sequenceNumber) {
            this.sequenceNumber = Values.inRange("a packet sequence number", sequenceNumber, 0, Values.MAX_24_BITS);
            return this;
        }

        /** Sets the Q_Key; 0 by default. */
        public Builder queueKey(int queueKey) {
            this.queueKey = queueKey;
            return this;
        }

        /** Sets the LID; 0 by default. */
        public Builder lid(int lid) {
            this.lid = Values.inRange("a LID", lid, 0, 0xffff);
            return this;
        }

        /** Sets the MTU in bytes; 1024 by default. */
        public Builder mtu(int mtu) {
            this.mtu = Values.mtu(mtu);
            return this;
        }

        /** Sets how many reads and atomics the peer serves at once; 1 by default. */
        public Builder responderDepth(int responderDepth) {
            this.responderDepth = Values.inRange("a responder depth", responderDepth, 0, 255);
            return this;
        }

        /** Sets the GID; none by default. */
        public Builder gid(Gid gid) {
            this.gid = Objects.requireNonNull(gid);
            return this;
        }

        /** Returns the endpoint. */
        public Endpoint build() {
            return new Endpoint(this);
        }
    }
}

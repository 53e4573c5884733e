package io.verbs4j.cli.measure;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.common.CommandFailure;
import java.nio.ByteBuffer;
import java.util.Locale;

/**
 * The bytes of verified messages. Each word depends on the round, the sender, the message and the place in it, so bytes
 * that are stale, misplaced or missing show as well as bytes that are damaged.
 */
final class Payload {
    private static final long STEP = 0x9e3779b97f4a7c15L;

    private final ByteBuffer memory;
    private long comparedMessages;
    private long comparedBytes;

    Payload(RegisteredBuffer buffer) {
        memory = buffer.view();
    }

    /** Returns the first word of a message. */
    static long key(Round round, boolean fromLeader, long message) {
        long key = round.seed() + (2 * message + (fromLeader ? 1 : 2)) * STEP;
        key = (key ^ (key >>> 30)) * 0xbf58476d1ce4e5b9L;
        key = (key ^ (key >>> 27)) * 0x94d049bb133111ebL;
        return key ^ (key >>> 31);
    }

    void fill(long offset, int size, long key) {
        write((int) offset, size, key, 0);
    }

    /** Makes every byte differ from the message's, so that none can be right without having arrived. */
    void spoil(long offset, int size, long key) {
        write((int) offset, size, key, -1);
    }

    private void write(int start, int size, long key, long flip) {
        long word = key;
        int at = 0;
        for (; at <= size - Long.BYTES; at += Long.BYTES, word += STEP) {
            memory.putLong(start + at, word ^ flip);
        }
        for (; at < size; at++) {
            memory.put(start + at, (byte) (expected(key, at) ^ flip));
        }
    }

    /** Throws at the first byte that is wrong. */
    void check(long offset, int size, long key) {
        int start = (int) offset;
        long word = key;
        int at = 0;
        while (at <= size - Long.BYTES && memory.getLong(start + at) == word) {
            at += Long.BYTES;
            word += STEP;
        }
        for (; at < size; at++) {
            byte found = memory.get(start + at);
            if (found != expected(key, at)) {
                throw new CommandFailure(String.format(
                        Locale.ROOT,
                        "verification failed: byte %d of a %d-byte message is 0x%02x, and should be 0x%02x",
                        at,
                        size,
                        found,
                        expected(key, at)));
            }
        }
        comparedMessages++;
        comparedBytes += at;
    }

    /** Throws unless atomic additions have left a number at their target. It counts as no message. */
    void checkSum(long offset, long sum) {
        long found = memory.getLong((int) offset);
        if (found != sum) {
            throw new CommandFailure(
                    "verification failed: the target of the atomics holds " + found + ", and should hold " + sum);
        }
    }

    /** Returns what {@link #check} has compared since the last call. */
    Compared takeCompared() {
        Compared compared = new Compared(comparedMessages, comparedBytes);
        comparedMessages = 0;
        comparedBytes = 0;
        return compared;
    }

    static void checkLength(long length, int size) {
        if (length != size) {
            throw new CommandFailure("verification failed: a " + size + "-byte message arrived with " + length);
        }
    }

    private static byte expected(long key, int at) {
        return (byte) ((key + (at / Long.BYTES) * STEP) >>> (Byte.SIZE * (at % Long.BYTES)));
    }
}

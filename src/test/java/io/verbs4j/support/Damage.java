package io.verbs4j.support;

import java.util.Arrays;
import java.util.Random;

/** Spoils a message as a bad peer might. */
public final class Damage {
    private Damage() {}

    /** Returns a copy that is shorter, longer, or changed in a few bytes. */
    public static byte[] of(byte[] good, Random random) {
        int kind = random.nextInt(4);
        byte[] bytes = Arrays.copyOf(good, kind == 0 ? random.nextInt(good.length + 20) : good.length);
        for (int changes = kind; changes > 0 && bytes.length > 0; changes--) {
            bytes[random.nextInt(bytes.length)] = (byte) (random.nextBoolean() ? random.nextInt() : -random.nextInt(2));
        }
        return bytes;
    }
}

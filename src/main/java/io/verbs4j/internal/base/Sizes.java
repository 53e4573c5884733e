package io.verbs4j.internal.base;

import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Byte counts as people write them. Every unit is a power of 1024. */
public final class Sizes {
    private static final Pattern FORM = Pattern.compile("([0-9]{1,30}) ?(?:([KMGT])(?:I?B)?|B)?");

    private Sizes() {}

    /**
     * Reads a size such as {@code 65536}, {@code 64K}, {@code 64KB} or {@code 64 KiB}.
     *
     * @throws IllegalArgumentException if the text is no size, or the size does not fit a {@code long}
     */
    public static long parse(String text) {
        Matcher parts = FORM.matcher(text.strip().toUpperCase(Locale.ROOT));
        if (!parts.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a size; write it as 65536, 64K or 64KiB");
        }
        int unit = parts.group(2) == null ? 0 : 1 + "KMGT".indexOf(parts.group(2));
        BigInteger bytes = new BigInteger(parts.group(1)).shiftLeft(10 * unit);
        if (bytes.bitLength() >= Long.SIZE) {
            throw new IllegalArgumentException("'" + text + "' is too large");
        }
        return bytes.longValue();
    }
}

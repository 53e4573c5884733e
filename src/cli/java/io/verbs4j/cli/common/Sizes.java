package io.verbs4j.cli.common;

import java.math.BigInteger;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Byte counts as people write them. Use it as an option's {@code converter}. Every unit is a power of 1024. */
public final class Sizes implements ITypeConverter<Long> {
    private static final Pattern FORM = Pattern.compile("([0-9]{1,30}) ?(?:([KMGT])(?:I?B)?|B)?");
    private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB");

    @Override
    public Long convert(String text) {
        Matcher parts = FORM.matcher(text.toUpperCase(Locale.ROOT));
        if (!parts.matches()) {
            throw new TypeConversionException("'" + text + "' is not a size; write it as 65536, 64K or 64KiB");
        }
        int unit = parts.group(2) == null ? 0 : 1 + "KMGT".indexOf(parts.group(2));
        BigInteger bytes = new BigInteger(parts.group(1)).shiftLeft(10 * unit);
        if (bytes.bitLength() >= Long.SIZE) {
            throw new TypeConversionException("'" + text + "' is too large");
        }
        return bytes.longValue();
    }

    /** Writes a count exactly, in the largest unit that divides it: {@code 64 KiB}, {@code 1500 B}. */
    public static String format(long bytes) {
        int unit = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, UNITS.size() - 1);
        return (bytes >> (10 * unit)) + " " + UNITS.get(unit);
    }
}

package io.verbs4j.cli.measure;

import java.math.BigDecimal;
import java.math.MathContext;

/** Keeps the noise of binary fractions out of printed results. */
final class Figures {
    private static final MathContext DIGITS = new MathContext(7);

    private Figures() {}

    static double round(double value) {
        return BigDecimal.valueOf(value).round(DIGITS).doubleValue();
    }
}

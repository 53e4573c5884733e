package io.verbs4j.internal.ledger;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where, when and on which thread something was taken. The stack is decoded only when a report asks for it. */
public final class Origin {
    /**
     * The packages between the application's call and the place where the stack is taken, beside the internal ones. The
     * examples and the command line are below {@code io.verbs4j} too, and count as applications.
     */
    private static final Set<String> PASSED_THROUGH =
            Set.of("io.verbs4j", "io.verbs4j.message", "io.verbs4j.netty", "io.netty.buffer", "io.netty.channel");

    final String thread = Thread.currentThread().getName();
    final long nanos = System.nanoTime();

    private final Throwable trace = new Throwable();
    private volatile @Nullable List<StackTraceElement> stack;

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - nanos);
    }

    /** Returns the stack from the application's call outwards. */
    List<StackTraceElement> stack() {
        List<StackTraceElement> known = stack;
        if (known == null) {
            known = Arrays.stream(trace.getStackTrace())
                    .dropWhile(Origin::isPassedThrough)
                    .toList();
            stack = known;
        }
        return known;
    }

    /** Describes a frame of {@link #stack}. Frame 0 is the application's call. */
    String frame(int depth) {
        return depth < stack().size() ? stack().get(depth).toString() : "an unknown place";
    }

    private static boolean isPassedThrough(StackTraceElement frame) {
        String name = frame.getClassName();
        return "java.base".equals(frame.getModuleName())
                || name.startsWith("io.verbs4j.internal.")
                || PASSED_THROUGH.contains(name.substring(0, Math.max(0, name.lastIndexOf('.'))));
    }
}

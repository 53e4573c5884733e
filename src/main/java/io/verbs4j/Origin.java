package io.verbs4j;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where, when and on which thread something was taken. The stack is decoded only when a report asks for it. */
final class Origin {
    /** The packages between the application's call and the place where the stack is taken. */
    private static final Set<String> PASSED_THROUGH = Set.of("io.verbs4j", "io.verbs4j.netty", "io.netty.buffer");

    final String thread = Thread.currentThread().getName();
    final long nanos = System.nanoTime();

    private final Throwable trace = new Throwable();
    private volatile @Nullable String site;

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - nanos);
    }

    /** Returns the stack from the application's call outwards. */
    List<StackTraceElement> stack() {
        return Arrays.stream(trace.getStackTrace())
                .dropWhile(Origin::isPassedThrough)
                .toList();
    }

    /** Returns the application's call. */
    String site() {
        String known = site;
        if (known == null) {
            List<StackTraceElement> stack = stack();
            known = stack.isEmpty() ? "an unknown place" : stack.get(0).toString();
            site = known;
        }
        return known;
    }

    private static boolean isPassedThrough(StackTraceElement frame) {
        String name = frame.getClassName();
        return "java.base".equals(frame.getModuleName())
                || PASSED_THROUGH.contains(name.substring(0, Math.max(0, name.lastIndexOf('.'))));
    }
}

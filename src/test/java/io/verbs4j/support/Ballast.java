package io.verbs4j.support;

/** Fills the heap of a child JVM, which must be small. */
public final class Ballast {
    private static Object[] chain;

    private Ballast() {}

    /** Ends this JVM with status 1 if any thread dies of an error. */
    public static void haltIfAThreadDies() {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            drop();
            System.err.println(thread.getName());
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
    }

    public static void fill() {
        for (int size = 1 << 16; size > 0; size /= 16) {
            try {
                while (true) {
                    Object[] link = new Object[size];
                    link[0] = chain;
                    chain = link;
                }
            } catch (OutOfMemoryError full) {
                // Smaller pieces fill what is left.
            }
        }
    }

    public static void drop() {
        chain = null;
    }
}

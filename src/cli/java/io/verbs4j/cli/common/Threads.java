package io.verbs4j.cli.common;

/** Starts the command line's background threads, none of which may keep the JVM alive. */
public final class Threads {
    private Threads() {}

    public static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, "verbs4j-cli-" + name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}

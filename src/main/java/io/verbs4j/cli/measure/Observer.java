package io.verbs4j.cli.measure;

/** Hears how a test goes. */
public interface Observer {
    /** Takes a line for stderr, such as where a server listens. */
    void notice(String line);

    /** Takes what is going on, about twice a second and from any thread. */
    void progress(String activity, double fraction);

    /** Takes the figures of one size. */
    void result(Result result);
}

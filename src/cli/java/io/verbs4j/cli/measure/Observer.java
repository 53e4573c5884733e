package io.verbs4j.cli.measure;

/** Hears how a test goes. */
public interface Observer {
    /** Ignores everything, for a self-started peer. */
    Observer NONE = new Observer() {
        @Override
        public void notice(String line) {}

        @Override
        public void progress(String activity, double fraction) {}

        @Override
        public void result(Result result) {}
    };

    /** Takes a line for stderr, such as where a server listens. */
    void notice(String line);

    /** Takes the address of the client that a server has accepted. */
    default void accepted(String client) {}

    /** Takes what is going on, about twice a second and from any thread. */
    void progress(String activity, double fraction);

    /** Hears that the traffic of the next result starts. */
    default void measuring() {}

    /** Takes the figures of one size. */
    void result(Result result);
}

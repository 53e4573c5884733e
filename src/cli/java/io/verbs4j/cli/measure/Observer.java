package io.verbs4j.cli.measure;

/** Hears how a test goes. */
public interface Observer {
    /** For a rank that has nobody to tell. */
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

    /** Takes what is going on, about twice a second and from any thread. */
    void progress(String activity, double fraction);

    /** Takes the figures of one size. */
    void result(Result result);
}

package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** One thread stages and submits while another closes the queue pair. */
@JCStressTest
@Outcome(
        id = {"0, 0", "1, 1"},
        expect = ACCEPTABLE,
        desc = "Refused, or accepted with one callback")
@Outcome(expect = FORBIDDEN, desc = "A callback was lost or doubled")
@State
public class SubmitAgainstClose {
    private final Loop loop = new Loop();

    @Actor
    public void poster(II_Result result) {
        result.r1 = loop.write();
    }

    @Actor
    public void closer() {
        loop.pair.close();
    }

    @Arbiter
    public void callbacks(II_Result result) {
        result.r2 = loop.finish();
    }
}

package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;

/** Two threads stage and submit on one queue. */
@JCStressTest
@Outcome(id = "1, 1, 2", expect = ACCEPTABLE, desc = "Each submitted its own request, and both completed")
@Outcome(expect = FORBIDDEN, desc = "The batches were mixed, or a callback was lost")
@State
public class TwoStagers {
    private final Loop loop = new Loop();

    @Actor
    public void first(III_Result result) {
        result.r1 = loop.write();
    }

    @Actor
    public void second(III_Result result) {
        result.r2 = loop.write();
    }

    @Arbiter
    public void callbacks(III_Result result) {
        result.r3 = loop.finish();
    }
}

package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** Two threads poll a queue that has two completions. */
@JCStressTest
@Outcome(id = "2", expect = ACCEPTABLE, desc = "Each request had one callback")
@Outcome(expect = FORBIDDEN, desc = "A callback was lost or doubled")
@State
public class TwoPollers {
    private final Loop loop = new Loop();

    public TwoPollers() {
        loop.write();
        loop.write();
    }

    @Actor
    public void first() {
        loop.completions.poll(loop, 1);
    }

    @Actor
    public void second() {
        loop.completions.poll(loop, 2);
    }

    @Arbiter
    public void callbacks(I_Result result) {
        result.r1 = loop.finish();
    }
}

package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** One thread polls for a completion while another closes the completion queue. */
@JCStressTest
@Outcome(
        id = {"1, 1", "0, 0", "-1, 0"},
        expect = ACCEPTABLE,
        desc = "The poll said how many callbacks it made")
@Outcome(expect = FORBIDDEN, desc = "A callback was doubled, or came after the close")
@State
public class PollAgainstClose {
    private final Loop loop = new Loop();

    public PollAgainstClose() {
        loop.write();
    }

    @Actor
    public void poller(II_Result result) {
        result.r1 = loop.completions.poll(loop, 8);
    }

    @Actor
    public void closer() {
        loop.completions.close();
    }

    @Arbiter
    public void callbacks(II_Result result) {
        result.r2 = loop.finish();
    }
}

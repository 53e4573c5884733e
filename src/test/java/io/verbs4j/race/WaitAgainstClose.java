package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** One thread goes to sleep twice, while another wakes it and then closes the queue. */
@JCStressTest
@Outcome(id = "0, -1", expect = ACCEPTABLE, desc = "Both sleeps were ended")
@Outcome(expect = FORBIDDEN, desc = "A wake-up was lost")
@State
public class WaitAgainstClose {
    private final Loop loop = new Loop();
    private volatile boolean woken;

    @Actor
    public void sleeper(II_Result result) {
        result.r1 = loop.await();
        woken = true;
        result.r2 = loop.await();
    }

    @Actor
    public void closer() {
        loop.completions.wakeup();
        while (!woken) {
            Thread.onSpinWait();
        }
        loop.completions.close();
    }
}

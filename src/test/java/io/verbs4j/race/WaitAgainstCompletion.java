package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** One thread goes to sleep, and one asks for a callback, as a request completes. */
@JCStressTest
@Outcome(id = "1, 1", expect = ACCEPTABLE, desc = "Both were woken")
@Outcome(expect = FORBIDDEN, desc = "A wake-up was lost")
@State
public class WaitAgainstCompletion {
    private final Loop slept = new Loop();
    private final Loop watched = new Loop();
    private final CountDownLatch ready = new CountDownLatch(1);

    @Actor
    public void sleeper(II_Result result) {
        watched.completions.whenReady(ready::countDown);
        result.r1 = slept.await();
    }

    @Actor
    public void poster() {
        watched.write();
        slept.write();
    }

    @Arbiter
    public void callback(II_Result result) {
        try {
            result.r2 = ready.await(Loop.PATIENCE.toSeconds(), TimeUnit.SECONDS) ? 1 : 0;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
        slept.finish();
        watched.finish();
    }
}

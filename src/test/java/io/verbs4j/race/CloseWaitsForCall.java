package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.verbs4j.GateProbe;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** A resident makes native calls without a fence, while a close frees what they use. */
@JCStressTest
@Outcome(id = "0", expect = ACCEPTABLE, desc = "No call saw the freed object")
@Outcome(expect = FORBIDDEN, desc = "A call ran after the close had stopped waiting")
@State
public class CloseWaitsForCall {
    private final GateProbe gate = new GateProbe();
    private volatile boolean isResident;
    private volatile boolean closed;
    private volatile boolean freed;
    private int lateCalls;

    private void post() {
        if (!closed) {
            Thread.onSpinWait();
            lateCalls += freed ? 1 : 0;
        }
    }

    @Actor
    public void poster(I_Result result) {
        for (int turn = 0; !closed; turn++) {
            gate.inside(() -> gate.call(this::post));
            if (turn == 300) {
                isResident = true;
            }
        }
        result.r1 = lateCalls;
    }

    @Actor
    public void closer() {
        while (!isResident) {
            Thread.onSpinWait();
        }
        closed = true;
        gate.awaitCalls();
        freed = true;
    }
}

package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.verbs4j.GateProbe;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** One thread uses a gate until it is the resident, while another keeps breaking in. */
@JCStressTest
@Outcome(id = "700", expect = ACCEPTABLE, desc = "One thread was inside at a time")
@Outcome(expect = FORBIDDEN, desc = "An increment was lost")
@State
public class ResidentIsRevoked {
    private final GateProbe gate = new GateProbe();
    private volatile boolean isResident;
    private int entries;

    @Actor
    public void resident() {
        for (int turn = 0; turn < 600; turn++) {
            gate.inside(() -> entries++);
            if (turn == 300) {
                isResident = true;
            }
        }
    }

    @Actor
    public void intruder() {
        while (!isResident) {
            Thread.onSpinWait();
        }
        for (int turn = 0; turn < 100; turn++) {
            gate.inside(() -> entries++);
        }
    }

    @Arbiter
    public void total(I_Result result) {
        result.r1 = entries;
    }
}

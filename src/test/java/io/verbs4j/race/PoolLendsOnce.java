package io.verbs4j.race;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.verbs4j.BufferPool;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** Two threads borrow from one pool, write their own number and read it back. */
@JCStressTest
@Outcome(id = "1, 2", expect = ACCEPTABLE, desc = "Each thread had a slot of its own")
@Outcome(expect = FORBIDDEN, desc = "One slot was lent to both threads")
@State
public class PoolLendsOnce {
    private static final BufferPool POOL =
            Rdma.open("soft0").newProtectionDomain().bufferPool(16 << 20).build();

    @Actor
    public void first(II_Result result) {
        result.r1 = writeAndRead(1);
    }

    @Actor
    public void second(II_Result result) {
        result.r2 = writeAndRead(2);
    }

    private static int writeAndRead(int number) {
        try (RegisteredBuffer buffer = POOL.allocate(64)) {
            buffer.putInt(0, number);
            Thread.onSpinWait();
            return buffer.getInt(0);
        }
    }
}

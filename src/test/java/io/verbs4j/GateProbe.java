package io.verbs4j;

import java.util.concurrent.locks.Lock;

/** Opens the package-private gate, and a device's lock, to tests. */
public final class GateProbe extends Gate {
    /** Runs a step inside the gate, and waits for its turn if need be. */
    public void inside(Runnable step) {
        while (!tryEnter()) {
            Thread.onSpinWait();
        }
        step.run();
        leave();
    }

    /** Runs a step as the owner's native call. */
    public void call(Runnable step) {
        beginCall();
        step.run();
        endCall();
    }

    /** Runs a step as if it were the native post of the batch that this thread has staged. */
    public static void asNativePost(WorkQueue queue, Runnable step) {
        queue.beginCall();
        step.run();
        queue.endCall();
    }

    /** Returns the lock that every control call of an object's device takes. */
    public static Lock deviceLock(Resource object) {
        return object.context.lock;
    }

    public void awaitCalls() {
        awaitCall();
    }
}

package io.verbs4j;

/** Opens the package-private gate to tests. */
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

    public void awaitCalls() {
        awaitCall();
    }
}

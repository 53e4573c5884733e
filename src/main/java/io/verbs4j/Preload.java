package io.verbs4j;

import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.base.Headroom;
import io.verbs4j.internal.base.Log;
import io.verbs4j.internal.base.Threads;
import io.verbs4j.internal.concurrent.AsymmetricFence;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.Status;
import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Loads the classes of the failure paths when a device is opened. Loading one later would need heap and stack just when
 * there is none, even to match a {@code catch}; and a class whose initialiser has failed stays unusable for good.
 */
final class Preload {
    private static final List<Class<?>> CLASSES = List.of(
            Error.class,
            VirtualMachineError.class,
            OutOfMemoryError.class,
            InterruptedException.class,
            RuntimeException.class,
            IllegalStateException.class,
            LockSupport.class,
            RdmaException.class,
            RdmaException.Reason.class,
            Operation.class,
            QueuePairState.class,
            Status.class,
            AsymmetricFence.class,
            CallbackThreads.class,
            Deadline.class,
            Headroom.class,
            Log.class,
            Threads.class,
            Backlog.Settlement.class,
            Failure.class,
            Linger.class,
            QueueLife.class,
            SlowPosting.class);

    private Preload() {}

    static void failurePaths() {
        try {
            for (Class<?> type : CLASSES) {
                MethodHandles.lookup().ensureInitialized(type);
            }
        } catch (IllegalAccessException impossible) {
            throw new AssertionError(impossible);
        }
    }
}

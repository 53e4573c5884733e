package io.verbs4j.race;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RequestFailure;
import java.time.Duration;

/** A queue pair that is connected to itself, on a completion queue of its own. It counts its callbacks. */
final class Loop implements CompletionHandler {
    static final Duration PATIENCE = Duration.ofSeconds(10);

    /** What {@link #await} returns if it slept for all of its time. */
    private static final int OVERSLEPT = -100;

    private static final ProtectionDomain DOMAIN = Rdma.open("soft0").newProtectionDomain();
    private static final RegisteredBuffer BUFFER =
            DOMAIN.allocate(16, Access.REMOTE_WRITE).buffer();

    final CompletionQueue completions = DOMAIN.device().newCompletionQueue(8);
    final QueuePair pair =
            DOMAIN.queuePair(completions).sendDepth(4).receiveDepth(1).build();

    /** Not atomic, so that callbacks which overlap can show as a lost one. */
    private int callbacks;

    Loop() {
        pair.connect(pair.endpoint());
    }

    /** Returns the size of the batch that was submitted. */
    int write() {
        pair.sends().write(0, BUFFER, 0, 8, BUFFER.remote(), 8);
        return pair.sends().submit();
    }

    int await() {
        long start = System.nanoTime();
        try {
            int count = completions.poll(this, 1, PATIENCE);
            return System.nanoTime() - start < PATIENCE.toNanos() ? count : OVERSLEPT;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** Takes the callbacks that are left, closes, and returns the number of all callbacks. */
    int finish() {
        while (completions.poll(this, 8) > 0) {}
        completions.close();
        return callbacks;
    }

    @Override
    public void onSuccess(Completion completion) {
        callbacks++;
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        callbacks++;
    }
}

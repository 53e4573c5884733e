package io.verbs4j.benchmarks;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.ReceiveQueue;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** One thread's queues and buffer. It fails an iteration unless every token has come back. */
@State(Scope.Thread)
public class Lane implements CompletionHandler {
    static final int BATCH = 32;

    /** Too long to go inline. */
    static final int BYTES = 64;

    static final int INLINE_BYTES = 8;

    CompletionQueue completions;
    QueuePair queuePair;
    SendQueue sends;
    ReceiveQueue receives;
    MemoryRegion region;
    RegisteredBuffer buffer;
    RemoteBuffer remote;

    private final SendRequest request = new SendRequest();
    private long issued;
    private long lastCompleted;

    @Setup
    public void open(InstantDevice instant) {
        completions = instant.device.newCompletionQueue(257);
        queuePair = instant.queuePair(completions, 128);
        sends = queuePair.sends();
        receives = queuePair.receives();
        region = instant.domain.allocate(4096, Access.REMOTE_WRITE);
        buffer = region.buffer();
        remote = buffer.remote();
    }

    long nextToken() {
        return ++issued;
    }

    /** Stages one write. */
    void write(SendQueue queue, RegisteredBuffer source) {
        accepted(queue.write(nextToken(), source, 0, BYTES, remote, 0));
    }

    void writeRun() {
        accepted(sends.stageRun(issued + 1, request.write(remote, 0).add(buffer, 0, BYTES), BATCH, BYTES, BYTES)
                == BATCH);
        issued += BATCH;
    }

    static void accepted(boolean staged) {
        if (!staged) {
            throw new IllegalStateException("the queue took no request");
        }
    }

    int submitAndPoll() {
        sends.submit();
        return poll();
    }

    int poll() {
        return completions.poll(this, BATCH);
    }

    @Override
    public void onSuccess(Completion completion) {
        lastCompleted = completion.token();
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw new IllegalStateException(failure.message());
    }

    @TearDown(Level.Iteration)
    public void check() {
        if (lastCompleted != issued) {
            throw new IllegalStateException("issued " + issued + " requests, and completed " + lastCompleted);
        }
    }
}

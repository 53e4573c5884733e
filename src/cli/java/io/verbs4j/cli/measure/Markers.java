package io.verbs4j.cli.measure;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RequestFailure;

/**
 * Empty messages, one on each queue pair of an end, outside the measured time. One that arrives proves that the peer is at
 * the other end of that queue pair, and that its earlier writes there are in memory. No other request may be outstanding.
 */
public final class Markers implements CompletionHandler {
    private final TestEnd end;
    private final RegisteredBuffer buffer;
    private int outstanding;

    Markers(TestEnd end, RegisteredBuffer buffer) {
        this.end = end;
        this.buffer = buffer;
    }

    /** Posts the receives for the peer's markers. */
    public void expect() {
        for (QueuePair queuePair : end.allQueuePairs()) {
            queuePair.receives().receive(0, buffer);
            queuePair.receives().submit();
            outstanding++;
        }
    }

    public void send() {
        for (QueuePair queuePair : end.allQueuePairs()) {
            end.send(queuePair.sends(), end.addressOf(queuePair), 0, buffer, 0, 0);
            queuePair.sends().submit();
            outstanding++;
        }
    }

    /** Waits for every marker that was sent or is expected, under the watchdog's timeout. */
    public void await() throws InterruptedException {
        end.watchdog.setRunning(true);
        while (outstanding > 0) {
            end.sleep(this);
        }
        end.watchdog.setRunning(false);
    }

    @Override
    public void onSuccess(Completion completion) {
        if (completion.operation() == Operation.RECEIVE) {
            end.checkSender(completion);
        }
        outstanding--;
        end.watchdog.advance(1);
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw end.alarm.raise(failure.toException());
    }
}

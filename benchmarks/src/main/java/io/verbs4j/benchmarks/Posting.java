package io.verbs4j.benchmarks;

import io.verbs4j.CompletionQueue;
import io.verbs4j.Rdma;
import io.verbs4j.ReceiveQueue;
import io.verbs4j.SendQueue;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Threads;

/** Posting and polling through the public API. */
public class Posting {
    @Benchmark
    public int emptyPoll(Lane lane, Expecting receive) {
        return lane.poll();
    }

    @Benchmark
    public int postPoll(Lane lane) {
        lane.write(lane.sends, lane.buffer);
        return lane.submitAndPoll();
    }

    @Benchmark
    @OperationsPerInvocation(Lane.BATCH)
    public int batch32(Lane lane) {
        for (int i = 0; i < Lane.BATCH; i++) {
            lane.write(lane.sends, lane.buffer);
        }
        return lane.submitAndPoll();
    }

    /** The same writes as one run, each to the next range. */
    @Benchmark
    @OperationsPerInvocation(Lane.BATCH)
    public int run32(Lane lane) {
        lane.writeRun();
        return lane.submitAndPoll();
    }

    @Benchmark
    public int receive(Lane lane) {
        Lane.accepted(lane.receives.receive(lane.nextToken(), lane.buffer, 0, Lane.BYTES));
        lane.receives.submit();
        return lane.poll();
    }

    @Benchmark
    public int inlineSend(Lane lane) {
        Lane.accepted(lane.sends.send(lane.nextToken(), lane.buffer, 0, Lane.INLINE_BYTES));
        return lane.submitAndPoll();
    }

    @Benchmark
    @Threads(2)
    public int twoThreads(Lane lane) {
        return postPoll(lane);
    }

    @Benchmark
    public int twoBackEnds(Lane lane, SecondBackEnd loaded) {
        return postPoll(lane);
    }

    /** Includes the start of the thread, which is most of it. */
    @Benchmark
    public void newThread(Lane lane) throws InterruptedException {
        Thread thread = new Thread(() -> postPoll(lane));
        thread.start();
        thread.join();
    }

    /** Each request goes to the next queue pair, and has a completion of its own. */
    @Benchmark
    @OperationsPerInvocation(Crowd.ROUND)
    public int manyQueuePairs(Lane lane, Crowd crowd) {
        for (int i = 0; i < Crowd.ROUND; i++) {
            SendQueue sends = crowd.next();
            lane.write(sends, lane.buffer);
            sends.submit();
        }
        return crowd.completions.poll(lane, Lane.BATCH);
    }

    /** A receive that stays outstanding, on a shared queue that no queue pair uses. */
    @State(Scope.Thread)
    public static class Expecting {
        @Setup
        public void post(InstantDevice instant, Lane lane) {
            ReceiveQueue receives = instant.domain
                    .sharedReceiveQueue(lane.completions)
                    .depth(1)
                    .build()
                    .receives();
            Lane.accepted(receives.receive(0, lane.buffer));
            receives.submit();
        }
    }

    /**
     * Loads the host's libibverbs, if it has one, and the WinVerbs data path's classes. With those the compiler can no
     * longer assume that the provider interface has one implementation.
     */
    @State(Scope.Benchmark)
    public static class SecondBackEnd {
        @Setup
        public void load() throws ClassNotFoundException {
            Rdma.devices();
            for (String name : new String[] {"winverbs.WvSendChain", "com.ComReceiveChain", "winverbs.WvCompletions"}) {
                Class.forName("io.verbs4j.internal." + name);
            }
        }
    }

    /** Queue pairs on one completion queue. */
    @State(Scope.Thread)
    public static class Crowd {
        static final int ROUND = 10;
        private static final int DEPTH = 16;

        @Param({"10", "1000"})
        public int queuePairs;

        CompletionQueue completions;
        private SendQueue[] queues;
        private int next;

        @Setup
        public void open(InstantDevice instant) {
            completions = instant.device.newCompletionQueue(2 * DEPTH * queuePairs);
            queues = new SendQueue[queuePairs];
            for (int i = 0; i < queuePairs; i++) {
                queues[i] = instant.queuePair(completions, DEPTH).sends();
            }
        }

        SendQueue next() {
            next = next + 1 == queues.length ? 0 : next + 1;
            return queues[next];
        }
    }
}

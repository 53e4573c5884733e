package io.verbs4j.cli.measure;

import io.verbs4j.AddressHandle;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.QueuePair;
import io.verbs4j.ReceiveQueue;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Streams writes, reads, atomics or sends, as perftest does: it fills every send queue, polls once, and starts over. The same
 * loop takes the peer's sends.
 *
 * <p>A verified round has no more messages than slots, so that all are filled before it and checked after it, outside
 * the time. In a timed round of sends, an empty message tells the receiver that no more will come.
 */
final class Streaming implements Loop, CompletionHandler {
    /** Keeps {@link #sweep} short and often called, so that the JIT compiles it once, as a method, during the warm-up. */
    private static final int SWEEPS_PER_CALL = 4;

    private static final long ENDLESS = Long.MAX_VALUE;
    private static final RemoteBuffer NOWHERE = RemoteBuffer.of(0, 0, 0);

    private final TestEnd end;
    private final Settings settings;
    private final Traffic traffic;
    private final RegisteredBuffer buffer;
    private final Payload payload;
    private final Lane[] lanes;
    private final @Nullable Credits credits;
    private final int txDepth;
    private final int rxDepth;
    private final int postList;
    private final boolean verify;

    private int size;
    private int receiveSize;
    private long stride;
    private long lastSlot;
    private int moderation;
    private boolean timed;

    /** The requests and receives of the round that have yet to complete. */
    private long owed;

    private long completed;
    private long received;

    /** One queue pair's share. A request's token is its lane's number, and a receive's the complement. */
    private static final class Lane {
        final int number;
        final SendQueue sends;
        final ReceiveQueue receives;
        final RemoteBuffer target;
        final @Nullable AddressHandle address;
        final long own;
        final long exposed;

        long toPost;
        int inFlight;
        int unsignaled;
        long slot;
        long toReceive;
        int receivesPosted;
        long receivesEver;
        long receiveSlot;

        Lane(int number, QueuePair queuePair, RemoteBuffer target, TestEnd end) {
            this.number = number;
            this.target = target;
            sends = queuePair.sends();
            receives = queuePair.receives();
            address = end.addressOf(queuePair);
            own = end.layout.own(number);
            exposed = end.layout.exposed(number);
        }
    }

    /**
     * Makes the loop.
     *
     * @param targets the peer's memory for each queue pair, of {@link TestEnd#span()} bytes; empty if this end neither
     *     writes nor reads
     */
    Streaming(TestEnd end, List<RemoteBuffer> targets) {
        this.end = end;
        settings = end.settings;
        traffic = settings.traffic();
        buffer = end.buffer();
        credits = end.newCredits();
        payload = new Payload(buffer);
        txDepth = settings.txDepth();
        rxDepth = settings.rxDepth();
        postList = settings.postList();
        verify = settings.verify();
        List<QueuePair> queuePairs = end.queuePairs();
        lanes = new Lane[queuePairs.size()];
        for (int number = 0; number < lanes.length; number++) {
            RemoteBuffer target = targets.isEmpty() ? NOWHERE : targets.get(number);
            lanes[number] = new Lane(number, queuePairs.get(number), target, end);
        }
    }

    @Override
    public void prepare(Round round) {
        size = round.size();
        timed = round.isTimed();
        moderation = settings.moderation(size);
        stride = Layout.stride(size);
        lastSlot = (verify ? end.layout.slots(size) - 1 : Math.max(0, Layout.PAGE / stride - 1)) * stride;
        // A timed round leaves receives behind, which the next size will use.
        receiveSize = verify ? size : settings.largestSize();
        long count = timed ? ENDLESS : round.iterations();
        for (Lane lane : lanes) {
            lane.toPost = end.posts() ? count : 0;
            lane.toReceive = end.receives() ? Math.max(0, count - lane.receivesPosted) : 0;
            lane.slot = 0;
            lane.receiveSlot = 0;
            if (verify) {
                fill(lane, round);
            }
            postReceives(lane);
        }
        if (writesNeedMarkers() && end.isReached()) {
            end.markers().expect();
        }
    }

    /** A write's completion does not prove that its bytes are in the target's memory; a later send's arrival does. */
    private boolean writesNeedMarkers() {
        return verify && traffic == Traffic.WRITE;
    }

    @Override
    public Timing run(Round round) throws InterruptedException {
        completed = 0;
        received = 0;
        // In a timed round, each lane owes only its end.
        long perLane = timed ? 1 : round.iterations();
        owed = perLane * lanes.length * ((end.posts() ? 1 : 0) + (end.receives() ? 1 : 0));
        end.watchdog.setRunning(true);
        while (!end.posts() && owed > 0 && received == 0) {
            // The receiver's clock starts with the first message.
            sweep(1);
        }
        long early = received;
        long start = System.nanoTime();
        if (timed && end.posts()) {
            long deadline = start + round.duration().toNanos();
            do {
                sweep(SWEEPS_PER_CALL);
            } while (System.nanoTime() - deadline < 0);
            finishLanes();
        }
        while (owed > 0) {
            sweep(SWEEPS_PER_CALL);
        }
        long nanos = System.nanoTime() - start;
        while (credits != null && credits.hasGrantsInFlight()) {
            end.await(this);
        }
        end.watchdog.setRunning(false);
        if (end.posts()) {
            return new Timing(completed, nanos, null);
        }
        // The messages of the first poll arrived before the clock started, so scale the time of the others up to all.
        return new Timing(received, (long) ((double) nanos * received / Math.max(1, received - early)), null);
    }

    private void sweep(int times) throws InterruptedException {
        for (int left = times; left > 0 && owed > 0; left--) {
            for (Lane lane : lanes) {
                postReceives(lane);
                postRequests(lane);
            }
            long before = completed + received;
            end.await(this);
            end.watchdog.advance(completed + received - before);
        }
    }

    private void postRequests(Lane lane) {
        while (lane.toPost > 0) {
            int batch = (int) Math.min(Math.min(postList, lane.toPost), credit(lane));
            if (batch == 0 || lane.inFlight + batch > txDepth) {
                return;
            }
            if (credits != null) {
                credits.spend(lane.number, batch);
            }
            for (int staged = 0; staged < batch; staged++) {
                stage(lane);
            }
            lane.toPost -= batch;
            lane.inFlight += batch;
            lane.unsignaled += batch;
            if (lane.unsignaled >= moderation || lane.toPost == 0 || lane.unsignaled + postList > txDepth) {
                lane.unsignaled = 0;
                lane.sends.submit();
            } else {
                lane.sends.submitUnsignaled();
            }
        }
    }

    private long credit(Lane lane) {
        return credits == null ? ENDLESS : credits.available(lane.number);
    }

    /** There is room, so a queue refuses a request only when it is closed, which the next wait reports. */
    private void stage(Lane lane) {
        long slot = lane.slot;
        lane.slot = slot == lastSlot ? 0 : slot + stride;
        if (traffic == Traffic.WRITE) {
            lane.sends.write(lane.number, buffer, lane.own + slot, size, lane.target, slot);
        } else if (traffic == Traffic.READ) {
            lane.sends.read(lane.number, buffer, lane.own + slot, size, lane.target, slot);
        } else if (traffic == Traffic.ATOMIC) {
            lane.sends.fetchAndAdd(lane.number, buffer, lane.own + slot, lane.target, slot, 1);
        } else {
            end.send(lane.sends, lane.address, lane.number, buffer, lane.own + slot, size);
        }
    }

    private void postReceives(Lane lane) {
        int batch = (int) Math.min(rxDepth - lane.receivesPosted, lane.toReceive);
        if (batch > 0) {
            for (int staged = 0; staged < batch; staged++) {
                lane.receives.receive(~lane.number, buffer, lane.exposed + lane.receiveSlot, receiveSize);
                lane.receiveSlot += verify ? stride : 0;
            }
            lane.receives.submit();
            lane.receivesPosted += batch;
            lane.toReceive -= batch;
            lane.receivesEver += batch;
        }
        if (credits != null) {
            credits.offer(lane.number, lane.receivesEver, lane.toReceive == 0);
        }
    }

    /** Ends a timed round. One last request on each lane is signaled, and so brings the callbacks of all before it. */
    private void finishLanes() throws InterruptedException {
        for (Lane lane : lanes) {
            lane.toPost = 0;
        }
        for (Lane lane : lanes) {
            while (lane.inFlight == txDepth || credit(lane) == 0) {
                sweep(1);
            }
            if (credits != null) {
                credits.spend(lane.number, 1);
            }
            if (traffic == Traffic.SEND) {
                end.send(lane.sends, lane.address, lane.number, buffer, 0, 0);
                completed--;
            } else {
                stage(lane);
            }
            lane.sends.submit();
            lane.unsignaled = 0;
            lane.inFlight++;
        }
        for (Lane lane : lanes) {
            while (lane.inFlight > 0) {
                sweep(1);
            }
        }
        owed -= lanes.length;
    }

    @Override
    public void onSuccess(Completion completion) {
        if (credits != null && completion.token() >= Credits.FIRST_TOKEN) {
            credits.completed(completion);
            return;
        }
        int token = (int) completion.token();
        if (token >= 0) {
            lanes[token].inFlight--;
            completed++;
            owed -= timed ? 0 : 1;
            return;
        }
        lanes[~token].receivesPosted--;
        if (!timed) {
            received++;
            owed--;
            if (verify) {
                Payload.checkLength(completion.length(), size);
            }
        } else if (completion.length() > 0) {
            received++;
        } else {
            owed--;
        }
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw end.alarm.raise(failure.toException());
    }

    private void fill(Lane lane, Round round) {
        if (timed || round.iterations() > end.layout.slots(size)) {
            throw new CommandFailure("a verified round cannot have more messages than slots");
        }
        for (int message = 0; message < round.iterations(); message++) {
            if (supplies()) {
                payload.fill(source(lane) + message * stride, size, key(round, end.leads, lane, message));
            }
            if (takes()) {
                payload.spoil(sink(lane) + message * stride, size, key(round, !end.leads, lane, message));
            }
        }
    }

    @Override
    public Compared check(Round round) throws InterruptedException {
        if (writesNeedMarkers()) {
            if (end.posts()) {
                end.markers().send();
            }
            end.markers().await();
        }
        if (verify && takes()) {
            for (Lane lane : lanes) {
                for (int message = 0; message < round.iterations(); message++) {
                    payload.check(sink(lane) + message * stride, size, key(round, !end.leads, lane, message));
                }
            }
        }
        if (verify && traffic == Traffic.ATOMIC && supplies()) {
            for (Lane lane : lanes) {
                for (int message = 0; message < round.iterations(); message++) {
                    payload.checkSum(source(lane) + message * stride, key(round, end.leads, lane, message) + 1);
                }
            }
        }
        return payload.takeCompared();
    }

    private long key(Round round, boolean fromLeader, Lane lane, int message) {
        return Payload.key(round, fromLeader, (long) message * lanes.length + lane.number);
    }

    /** The bytes of a read or an atomic flow towards the end that posts it. */
    private boolean supplies() {
        return traffic.fetches() ? end.isReached() : end.posts();
    }

    private boolean takes() {
        return traffic.fetches() ? end.posts() : end.isReached();
    }

    private long source(Lane lane) {
        return traffic.fetches() ? lane.exposed : lane.own;
    }

    private long sink(Lane lane) {
        return traffic.fetches() ? lane.own : lane.exposed;
    }
}

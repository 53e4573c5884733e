package io.verbs4j.audited;

import io.verbs4j.BufferPool;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.QueuePairAttributes;
import io.verbs4j.model.QueuePairState;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.support.Ballast;
import io.verbs4j.testing.SoftwareDevice;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Runs each public operation with too little stack, or too little heap, and then with a little more each time until it
 * works. After each try it checks that every accepted request has one true callback, and that nothing is left open.
 */
@SuppressWarnings({"StaticAssignmentOfThrowable", "InfiniteRecursion"}) // one thread, which overflows on purpose
final class Sweep {
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final int TOKENS = 8;

    /** A stack sweep ends once the operation has worked this often in a row. */
    private static final int SUCCESSES = 10;

    private interface Step {
        void run(Scene scene) throws Exception;
    }

    private record Subject(String name, boolean dataPath, Step prepare, Step operation) {}

    private static final Step NOTHING = scene -> {};
    private static final Step WRITE = scene -> scene.write(1, scene.buffer);
    private static final Step SUBMIT = scene -> scene.pair.sends().submit();
    private static final Step POLL = scene -> scene.completions.poll(scene, TOKENS);
    private static final Step TRAFFIC = scene -> {
        scene.receive(0);
        scene.pair.receives().submit();
        scene.write(1, scene.pooled);
        scene.write(2, scene.buffer);
        scene.pair.sends().submit();
    };
    private static final Step FAILED_TRAFFIC = scene -> {
        TRAFFIC.run(scene);
        scene.pair.modify(QueuePairAttributes.of(QueuePairState.ERROR));
    };

    private static final List<Subject> SUBJECTS = List.of(
            new Subject("write", true, NOTHING, WRITE),
            new Subject("pooled write", true, NOTHING, scene -> scene.write(1, scene.pooled)),
            new Subject("stage", true, NOTHING, Scene::gather),
            new Subject("receive", true, NOTHING, scene -> scene.receive(0)),
            new Subject("submit", true, WRITE, SUBMIT),
            new Subject("poll", true, TRAFFIC, POLL),
            new Subject("poll of failures", true, FAILED_TRAFFIC, POLL),
            new Subject("timed poll", true, NOTHING, scene -> scene.completions.poll(scene, 1, Scene.INSTANT)),
            new Subject("whenReady", false, NOTHING, scene -> scene.completions.whenReady(Scene.IGNORE)),
            new Subject("register", false, NOTHING, scene -> scene.domain.register(scene.direct)),
            new Subject("allocate", false, NOTHING, scene -> scene.domain.allocate(4096)),
            new Subject("lend", false, NOTHING, scene -> scene.lent = scene.pool.allocate(100_000)),
            new Subject("completion queue", false, NOTHING, scene -> scene.device.newCompletionQueue(4)),
            new Subject("queue pair", false, NOTHING, scene -> scene.builder.build()),
            new Subject("connect", false, Scene::addSpare, scene -> scene.spare.connect(scene.spare.endpoint())),
            new Subject("connect by address", false, Scene::listen, Scene::connectByAddress),
            new Subject("open", false, NOTHING, scene -> scene.second = Rdma.open("soft1")),
            new Subject("close of a region", false, TRAFFIC, scene -> scene.unused.close()),
            new Subject("close of a queue pair", false, TRAFFIC, scene -> scene.pair.close()),
            new Subject("close of a device", false, TRAFFIC, scene -> scene.device.close()));

    private static Scene scene;
    private static Step operation;
    private static int framesToClimb;
    private static Throwable thrown;

    private Sweep() {}

    /** Takes "stack", "stack of the data path" or "heap", and prints how many tries ran short. */
    public static void main(String[] arguments) throws Exception {
        Ballast.haltIfAThreadDies();
        int shortages = 0;
        for (Subject subject : SUBJECTS) {
            if (arguments[0].equals("stack of the data path") && !subject.dataPath) {
                continue;
            }
            System.err.println(subject.name);
            // The JVM itself cannot load a class without heap and stack, so each operation first runs once in comfort.
            prepare(subject);
            operation.run(scene);
            scene.finish();
            shortages += arguments[0].equals("heap") ? sweepHeap(subject) : sweepStack(subject);
        }
        System.out.println(shortages);
    }

    private static void prepare(Subject subject) throws Exception {
        scene = new Scene();
        subject.prepare.run(scene);
        operation = subject.operation;
    }

    private static int sweepStack(Subject subject) throws Exception {
        int overflows = 0;
        boolean fresh = true;
        for (int frames = 0, successes = 0; successes < SUCCESSES; frames++) {
            if (fresh) {
                prepare(subject);
            }
            long before = scene.fingerprint();
            framesToClimb = frames;
            thrown = null;
            descend();
            successes = thrown == null ? successes + 1 : 0;
            overflows += thrown == null ? 0 : 1;
            checkThrown();
            // A control call has thousands of depths, and most end before anything has changed.
            fresh = subject.dataPath || thrown == null || scene.fingerprint() != before;
            if (fresh) {
                scene.finish();
            }
        }
        check(overflows > 0, "no overflow");
        return overflows;
    }

    private static void descend() {
        try {
            descend();
        } catch (StackOverflowError bottom) {
            // The climb starts here.
        }
        if (framesToClimb-- == 0) {
            try {
                operation.run(scene);
            } catch (Throwable e) {
                thrown = e;
            }
        }
    }

    private static int sweepHeap(Subject subject) throws Exception {
        prepare(subject);
        byte[][] crumbs = new byte[16][];
        for (int at = 0; at < crumbs.length; at++) {
            crumbs[at] = new byte[(int) (16 * Math.pow(2.05, at))];
        }
        Ballast.fill();
        int shortages = 0;
        do {
            thrown = null;
            try {
                operation.run(scene);
            } catch (Throwable e) {
                thrown = e;
                crumbs[shortages++] = null;
            }
        } while (thrown instanceof VirtualMachineError && shortages < crumbs.length);
        Ballast.drop();
        checkThrown();
        scene.finish();
        return shortages;
    }

    /** A connect that an earlier try has begun, or failed, may refuse the next. */
    private static void checkThrown() {
        if (thrown != null && !(thrown instanceof VirtualMachineError) && scene.spare == null) {
            throw new AssertionError("the operation threw something else", thrown);
        }
    }

    private static void check(boolean condition, String otherwise) {
        if (!condition) {
            throw new AssertionError(otherwise + " at " + -framesToClimb, thrown);
        }
    }

    /** An open device with a queue pair that is connected to itself. Request N writes to the Nth word of the target. */
    private static final class Scene implements CompletionHandler {
        static final Duration INSTANT = Duration.ofNanos(1000);
        static final Runnable IGNORE = () -> {};
        static final long MARK = 42;

        final Device device = Rdma.open("soft0");
        final ProtectionDomain domain = device.newProtectionDomain();
        final CompletionQueue completions = device.newCompletionQueue(4096);
        final QueuePairBuilder builder =
                domain.queuePair(completions).sendDepth(8).receiveDepth(8).sendSegments(2);
        final QueuePair pair = builder.build();
        final RegisteredBuffer buffer = domain.allocate(8, Access.LOCAL_WRITE).buffer();
        final RegisteredBuffer target =
                domain.allocate(8 * TOKENS, Access.REMOTE_WRITE).buffer();
        final RemoteBuffer remote = target.remote();
        final MemoryRegion unused = domain.allocate(8);
        final BufferPool pool = domain.bufferPool(1 << 20).build();
        final RegisteredBuffer pooled = pool.allocate(8);
        final ByteBuffer direct = ByteBuffer.allocateDirect(8);
        final SendRequest request =
                new SendRequest().write(remote, 8).add(pooled, 0, 4).add(pooled, 4, 4);
        final boolean[] accepted = new boolean[TOKENS];
        final int[] callbacks = new int[TOKENS];
        boolean falseSuccess;
        RegisteredBuffer lent;
        QueuePair spare;
        Listener listener;
        Device second;

        Scene() {
            pair.connect(pair.endpoint());
            buffer.putLong(0, MARK);
            pooled.putLong(0, MARK);
        }

        void write(int token, RegisteredBuffer source) {
            accepted[token] = pair.sends().write(token, source, 0, 8, remote, 8L * token);
        }

        void gather() {
            accepted[1] = pair.sends().stage(1, request);
        }

        void receive(int token) {
            accepted[token] = pair.receives().receive(token, pooled);
        }

        void addSpare() {
            spare = builder.build();
        }

        @SuppressWarnings("FutureReturnValueIgnored") // the close at the end fails what is still under way
        void listen() {
            addSpare();
            QueuePair server = builder.build();
            listener = device.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            listener.nextRequestAsync().thenAccept(asked -> asked.acceptAsync(server, ConnectOptions.defaults()));
        }

        void connectByAddress() throws InterruptedException {
            spare.connect(listener.localAddress(), ConnectOptions.defaults().withTimeout(Duration.ofMillis(500)));
        }

        long fingerprint() {
            return SoftwareDevice.objects() * 31
                    + pool.lentBuffers()
                    + (pair.isOpen() && unused.isOpen() ? 0 : 1 << 20);
        }

        @Override
        public void onSuccess(Completion completion) {
            int token = (int) completion.token();
            callbacks[token]++;
            falseSuccess |= target.isOpen() && target.getLong(8L * token) != MARK;
        }

        @Override
        public void onFailure(Completion completion, RequestFailure failure) {
            callbacks[(int) completion.token()]++;
        }

        /** Goes on from a shallow stack and a free heap, as an application that has caught the error would. */
        void finish() throws Exception {
            if (device.isOpen()) {
                pair.sends().submit();
                pair.receives().submit();
                // Another thread must get through every gate.
                CompletableFuture.runAsync(this::writeAndDrain).get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
                check(!falseSuccess, "a write was reported that never arrived");
                for (int token = 0; token < TOKENS; token++) {
                    check(callbacks[token] == (accepted[token] ? 1 : 0), callbacks[token] + " callbacks for " + token);
                }
                pooled.close();
                if (lent != null) {
                    lent.close();
                }
                check(pool.lentBuffers() == 0, "a pooled buffer is still held");
                check(SoftwareDevice.pinnedBytes() == PinnedMemory.pinnedBytes(), "the ledger differs from the device");
            }
            device.close();
            if (second != null) {
                second.close();
            }
            long deadline = System.nanoTime() + PATIENCE.toNanos();
            while (SoftwareDevice.objects() > 0 && System.nanoTime() < deadline) {
                Thread.sleep(1);
            }
            check(SoftwareDevice.objects() == 0, SoftwareDevice.objects() + " native objects are left");
            check(SoftwareDevice.pinnedBytes() + PinnedMemory.pinnedBytes() == 0, "pages are still pinned");
        }

        private void writeAndDrain() {
            write(TOKENS - 1, buffer);
            pair.sends().submit();
            pair.close();
            while (pair.sends().outstanding() + pair.receives().outstanding() > 0) {
                completions.poll(this, TOKENS);
            }
        }
    }
}

package io.verbs4j.internal.ibverbs;

import io.verbs4j.internal.ibverbs.Layouts.CompChannel;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.os.DescriptorWait;
import io.verbs4j.internal.os.Epoll;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.Libc;
import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.QueueWatch;
import java.util.function.Supplier;

/** An {@code ibv_cq} with a completion channel of its own. */
final class IbvCompletionQueue implements NativeCompletionQueue {
    /** Asks for no {@code ibv_cq_ex}. */
    static final int PLAIN = 0;

    private final IbvContextDevice device;

    /** The {@code wc_flags} of an {@code ibv_cq_ex}, or {@link #PLAIN}. */
    private final int fields;

    private final long notify;
    private final long getEvent;
    private final long acknowledge;

    /** Where {@code ibv_get_cq_event} writes its two results, which we know already. */
    private final NativeBlock results = new NativeBlock(2L * Long.BYTES);

    private final DescriptorWait wait;
    private long channel;
    private int descriptor;
    private long handle;

    private IbvCompletionQueue(IbvContextDevice device, int fields) {
        this.device = device;
        this.fields = fields;
        notify = device.operation(IbvContext.OPS__REQ_NOTIFY_CQ);
        getEvent = device.calls.library.address("ibv_get_cq_event");
        acknowledge = device.calls.library.address("ibv_ack_cq_events");
        wait = new DescriptorWait();
    }

    static IbvCompletionQueue create(IbvContextDevice device, int capacity, int vector, int fields) {
        IbvCompletionQueue queue = new IbvCompletionQueue(device, fields);
        try {
            queue.channel = device.calls.create("ibv_create_comp_channel", device.name, device.context);
            queue.descriptor = Calls.intAt(queue.channel, CompChannel.FD);
            Libc.setNonBlocking(queue.descriptor);
            String subject = capacity + " entries on " + device.name;
            queue.handle = fields == PLAIN
                    ? device.calls.create("ibv_create_cq", subject, device.context, capacity, 0L, queue.channel, vector)
                    : ExtendedVerbs.created(
                            device.extended.createCompletionQueue(capacity, queue.channel, vector, fields),
                            "ibv_create_cq_ex",
                            subject);
            return queue;
        } catch (RuntimeException | Error e) {
            queue.destroy();
            throw e;
        }
    }

    @Override
    public long handle() {
        return handle;
    }

    @Override
    public CompletionBatch newBatch(int capacity) {
        if (fields == PLAIN) {
            return new IbvCompletions(device.operation(IbvContext.OPS__POLL_CQ), handle, capacity, device.isSoftRoce());
        }
        DeviceClock clock = fields == ExtendedVerbs.TIMESTAMPED_FIELDS ? device.queries.clock() : null;
        return new ExtendedCompletions(handle, capacity, device.isSoftRoce(), clock);
    }

    @Override
    public void moderate(int count, int micros) {
        device.extended.moderate(handle, count, micros);
    }

    @Override
    public void resize(int capacity) {
        device.calls.returningErrno("ibv_resize_cq", capacity + " entries on " + device.name, handle, capacity);
    }

    @Override
    public void arm(boolean solicitedOnly) {
        int errno = Math.abs((int) PointerCall.call(notify, handle, solicitedOnly ? 1 : 0));
        // After a removal the wait that follows is ended by the close of the device.
        if (errno != 0 && errno != Errno.EIO) {
            throw Errno.failure("ibv_req_notify_cq", device.name, errno);
        }
    }

    @Override
    public void await(int timeoutMillis) {
        if (wait.await(descriptor, -1, timeoutMillis)) {
            takeEvent();
        }
    }

    /** A sleeper and a watch may both get here, and {@code ibv_get_cq_event} gives the event to one of them. */
    @Override
    public void takeEvent() {
        if ((int) PointerCall.call(getEvent, channel, results.address(), results.address() + Long.BYTES) == 0) {
            PointerCall.call(acknowledge, handle, 1);
        }
    }

    @Override
    public Supplier<QueueWatch> watchFactory() {
        return ChannelWatch.FACTORY;
    }

    /** Sleeps on the descriptors of completion channels. */
    private record ChannelWatch(Epoll epoll) implements QueueWatch {
        static final Supplier<QueueWatch> FACTORY = () -> new ChannelWatch(new Epoll());

        @Override
        public void add(NativeCompletionQueue queue, int key) {
            epoll.add(((IbvCompletionQueue) queue).descriptor, key);
        }

        @Override
        public void remove(NativeCompletionQueue queue) {
            epoll.remove(((IbvCompletionQueue) queue).descriptor);
        }

        @Override
        public int await() {
            int key = epoll.await();
            return key == Epoll.WOKEN ? NONE : key;
        }

        @Override
        public void wake() {
            epoll.wake();
        }

        @Override
        public void close() {
            epoll.close();
        }
    }

    @Override
    public void wake() {
        wait.wake();
    }

    @Override
    public void destroy() {
        if (handle != 0) {
            device.calls.destroy("ibv_destroy_cq", device.name, handle);
            handle = 0;
        }
        if (channel != 0) {
            device.destroyCompletionChannel(channel);
            channel = 0;
        }
        wait.close();
        results.free();
    }
}

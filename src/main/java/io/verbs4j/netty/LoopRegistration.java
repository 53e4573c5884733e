package io.verbs4j.netty;

import io.netty.channel.EventLoop;
import io.netty.util.concurrent.SingleThreadEventExecutor;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A channel's registration with one event loop. This is the form for loops that cannot poll the channel, and it names no type that
 * Netty 4.1 lacks. For the loop's thread only.
 */
class LoopRegistration {
    private static final boolean HAS_IO_HANDLERS = hasIoHandlers();
    private static final Map<EventLoop, Members> MEMBERS = new ConcurrentHashMap<>();

    final RdmaChannel channel;
    final EventLoop loop;

    /** A loop closes the channels of its own selector when it shuts down. This closes the others. */
    private static final class Members implements Runnable {
        final Set<RdmaChannel> channels = ConcurrentHashMap.newKeySet();

        @Override
        public void run() {
            channels.forEach(RdmaChannel::closeNow);
        }
    }

    LoopRegistration(RdmaChannel channel, EventLoop loop) {
        this.channel = channel;
        this.loop = loop;
    }

    private static boolean hasIoHandlers() {
        try {
            Class.forName("io.netty.channel.IoHandler", false, EventLoop.class.getClassLoader());
            return true;
        } catch (ClassNotFoundException netty41) {
            return false;
        }
    }

    static LoopRegistration of(RdmaChannel channel, EventLoop loop) {
        LoopRegistration polled = HAS_IO_HANDLERS ? PolledRegistration.tryRegister(channel, loop) : null;
        if (polled != null) {
            return polled;
        }
        Members members = MEMBERS.get(loop);
        if (members == null) {
            members = enrol(loop);
        }
        members.channels.add(channel);
        if (loop instanceof SingleThreadEventExecutor executor) {
            executor.addShutdownHook(members);
        }
        return new LoopRegistration(channel, loop);
    }

    /** A loop that has tasks to its very end skips its hooks, so what is left then is closed without it. */
    @SuppressWarnings("FutureReturnValueIgnored") // a future returns itself
    private static Members enrol(EventLoop loop) {
        Members members = new Members();
        MEMBERS.put(loop, members);
        loop.terminationFuture().addListener(ended -> {
            MEMBERS.remove(loop);
            members.channels.forEach(RdmaChannel::doClose);
        });
        return members;
    }

    /** Says that the channel has moved data, so that a loop which can poll does so for a while. */
    void keepPolling() {}

    /** Says whether the loop is polling the channel, which then needs no event. */
    boolean isPolled() {
        return false;
    }

    void cancel() {
        Members members = MEMBERS.get(loop);
        if (members != null) {
            members.channels.remove(channel);
        }
    }
}

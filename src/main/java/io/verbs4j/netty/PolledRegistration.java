package io.verbs4j.netty;

import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;
import org.jspecify.annotations.Nullable;

/** A channel's registration with a loop that has a {@link RdmaIoHandler}. For the loop's thread only. */
final class PolledRegistration extends LoopRegistration implements IoHandle {
    /** Whether it is on the handler's list of busy channels. */
    boolean polled;

    /** Whether the channel has moved data since the handler last looked, and the time of the last look that found so. */
    boolean moved;

    long movedAt;

    private @Nullable IoRegistration registration;
    private @Nullable RdmaIoHandler handler;

    private PolledRegistration(RdmaChannel channel, EventLoop loop) {
        super(channel, loop);
    }

    /** Returns null if the loop is of another kind. On the loop's own thread a registration is done at once. */
    static @Nullable LoopRegistration tryRegister(RdmaChannel channel, EventLoop loop) {
        if (!(loop instanceof IoEventLoop io) || !io.isCompatible(PolledRegistration.class)) {
            return null;
        }
        PolledRegistration handle = new PolledRegistration(channel, loop);
        IoRegistration registration = io.register(handle).syncUninterruptibly().getNow();
        handle.registration = registration;
        handle.handler = registration.attachment();
        return handle;
    }

    @Override
    void keepPolling() {
        moved = true;
        if (!polled && handler != null) {
            polled = true;
            handler.startPolling(this);
        }
    }

    @Override
    boolean isPolled() {
        return polled;
    }

    boolean isCancelled() {
        return handler == null;
    }

    @Override
    void cancel() {
        handler = null;
        if (registration != null) {
            registration.cancel();
        }
    }

    @Override
    public void handle(IoRegistration from, IoEvent event) {
        channel.process();
    }

    @Override
    public void close() {
        channel.closeNow();
    }
}

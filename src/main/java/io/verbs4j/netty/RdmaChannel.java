package io.verbs4j.netty;

import io.netty.channel.AbstractChannel;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** What both kinds of channel do alike. They need no selector, so they run on any event loop, which they reach by tasks. */
abstract class RdmaChannel extends AbstractChannel {
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final Runnable task = this::runOnLoop;
    private volatile @Nullable LoopRegistration registration;

    RdmaChannel(@Nullable Channel parent) {
        super(parent);
    }

    /** Does what has become possible, and sees to it that it is called again when there is more. For the event loop only. */
    abstract void process();

    /** As {@link #process}, but only if the device has news, and says whether it had. */
    boolean poll() {
        return false;
    }

    /** Has {@link #process} run soon, unless the channel is between loops. Any thread may call it. */
    final void schedule() {
        while (registration != null && scheduled.compareAndSet(false, true)) {
            LoopRegistration current = registration;
            try {
                if (current != null) {
                    current.loop.execute(task);
                    return;
                }
                scheduled.set(false);
            } catch (RejectedExecutionException loopHasShutDown) {
                scheduled.set(false);
                return;
            }
        }
    }

    private void runOnLoop() {
        scheduled.set(false);
        LoopRegistration current = registration;
        if (current == null || !isOpen()) {
            return;
        }
        if (!current.loop.inEventLoop()) {
            schedule();
        } else if (current.loop.isShuttingDown()) {
            closeNow();
        } else {
            process();
        }
    }

    final void keepPolling() {
        LoopRegistration current = registration;
        if (current != null) {
            current.keepPolling();
        }
    }

    final boolean isPolled() {
        LoopRegistration current = registration;
        return current != null && current.isPolled();
    }

    final void closeNow() {
        unsafe().close(unsafe().voidPromise());
    }

    @Override
    protected abstract void doClose();

    @Override
    protected final boolean isCompatible(EventLoop loop) {
        return true;
    }

    @Override
    @SuppressWarnings("deprecation") // Netty 4.1 has no other form
    protected final void doRegister() {
        registration = LoopRegistration.of(this, eventLoop());
        schedule();
    }

    @Override
    protected final void doDeregister() {
        LoopRegistration current = registration;
        registration = null;
        if (current != null) {
            current.cancel();
        }
    }

    static InetSocketAddress inet(SocketAddress address) {
        if (address instanceof InetSocketAddress inet) {
            return inet;
        }
        throw new UnsupportedAddressTypeException();
    }
}

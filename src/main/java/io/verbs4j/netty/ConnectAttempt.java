package io.verbs4j.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.verbs4j.internal.transport.Connector;
import io.verbs4j.internal.transport.Hello;
import io.verbs4j.internal.transport.Link;
import io.verbs4j.internal.transport.Settings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One connect of a channel, with its timeout. The handshake runs off the event loop. A promise that fails, also by a cancel or
 * the channel's close, ends the attempt, and a link that comes too late is cut off.
 */
@SuppressWarnings("FutureReturnValueIgnored") // each outcome goes to the promise
final class ConnectAttempt {
    private static final Duration LONGEST = Duration.ofDays(1);

    private final Channel channel;
    private final RdmaSocketConfig config;
    private final InetSocketAddress remote;
    private final ChannelPromise promise;
    private final Consumer<Link> onConnected;

    /** {@code onConnected} runs on the event loop, takes over the link, and completes the promise. */
    ConnectAttempt(
            Channel channel,
            RdmaSocketConfig config,
            InetSocketAddress remote,
            ChannelPromise promise,
            Consumer<Link> onConnected) {
        this.channel = channel;
        this.config = config;
        // As with sockets, a wildcard stands for this host.
        this.remote =
                isWildcard(remote) ? new InetSocketAddress(InetAddress.getLoopbackAddress(), remote.getPort()) : remote;
        this.promise = promise;
        this.onConnected = onConnected;
    }

    private static boolean isWildcard(InetSocketAddress address) {
        return !address.isUnresolved() && address.getAddress().isAnyLocalAddress();
    }

    void start(@Nullable InetSocketAddress local) {
        int millis = config.getConnectTimeoutMillis();
        Duration timeout = millis > 0 && millis < LONGEST.toMillis() ? Duration.ofMillis(millis) : LONGEST;
        Settings settings = config.settings().withHandshakeTimeout(timeout);
        boolean anySource = local == null || (local.getPort() == 0 && isWildcard(local));
        Future<?> timer = channel.eventLoop()
                .schedule(() -> promise.tryFailure(timedOut()), timeout.toMillis(), TimeUnit.MILLISECONDS);
        CompletableFuture<Link> attempt =
                Connector.connectAsync(remote, anySource ? null : local, Hello.Content.BYTES, settings);
        promise.addListener(done -> {
            timer.cancel(false);
            if (!done.isSuccess()) {
                attempt.cancel(false);
            }
        });
        attempt.whenComplete((made, failure) -> {
            try {
                channel.eventLoop().execute(() -> finish(made, failure));
            } catch (RejectedExecutionException loopHasShutDown) {
                if (failure == null) {
                    Connector.cutOff(made);
                }
            }
        });
    }

    private ConnectTimeoutException timedOut() {
        return new ConnectTimeoutException(
                "connection timed out after " + config.getConnectTimeoutMillis() + " ms: " + remote);
    }

    private void finish(Link made, @Nullable Throwable failure) {
        if (failure != null) {
            promise.tryFailure(failure instanceof SocketTimeoutException ? timedOut() : failure);
        } else if (!channel.isOpen() || !promise.setUncancellable() || promise.isDone()) {
            Connector.cutOff(made);
        } else {
            onConnected.accept(made);
        }
    }
}

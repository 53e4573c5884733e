package io.verbs4j.internal.transport;

import io.verbs4j.Connection;
import io.verbs4j.internal.base.CallbackThreads;
import io.verbs4j.model.ConnectOptions;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Makes the connecting end of a link. */
public final class Connector {
    private Connector() {}

    /**
     * Opens what a link needs, which may block, and starts its handshake. The future fails with an {@link IOException}, after
     * everything has been released. Cancelling it ends the attempt.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // each outcome goes to the result
    public static CompletableFuture<Link> connect(
            InetSocketAddress target, @Nullable InetSocketAddress source, Hello.Content content, Settings settings) {
        CompletableFuture<Link> result = new CompletableFuture<>();
        Link link = null;
        try {
            if (target.isUnresolved()) {
                throw new UnknownHostException(target.getHostString());
            }
            ConnectOptions options = ConnectOptions.defaults()
                    .withTimeout(settings.handshakeTimeout())
                    .withPrivateData(Hello.of(content, settings).toBytes());
            Link made = new Link(Adapter.towards(target.getAddress(), settings), settings);
            link = made;
            CompletableFuture<Connection> attempt = made.resources()
                    .queuePair
                    .connectAsync(target, source == null ? options : options.withSource(source));
            attempt.whenCompleteAsync(
                    (connection, failure) -> finish(made, connection, failure, content, result),
                    CallbackThreads::execute);
            result.whenComplete((done, failure) -> attempt.cancel(false));
        } catch (InterruptedException e) {
            result.completeExceptionally(Failures.interrupted("connecting to " + target));
        } catch (IOException | RuntimeException e) {
            if (link != null) {
                link.resources().abandon();
            }
            result.completeExceptionally(Failures.ofConnect(e));
        }
        return result;
    }

    /** Connects as {@link #connect} does, but never blocks. */
    @SuppressWarnings("FutureReturnValueIgnored") // each outcome goes to the result
    public static CompletableFuture<Link> connectAsync(
            InetSocketAddress target, @Nullable InetSocketAddress source, Hello.Content content, Settings settings) {
        CompletableFuture<Link> result = new CompletableFuture<>();
        CallbackThreads.execute(() -> {
            CompletableFuture<Link> attempt = connect(target, source, content, settings);
            attempt.whenComplete((link, failure) -> {
                if (failure != null) {
                    result.completeExceptionally(failure);
                } else if (!result.complete(link)) {
                    cutOff(link);
                }
            });
            result.whenComplete((link, failure) -> attempt.cancel(false));
        });
        return result;
    }

    private static void finish(
            Link link,
            Connection connection,
            @Nullable Throwable failure,
            Hello.Content content,
            CompletableFuture<Link> result) {
        IOException problem;
        try {
            if (failure == null) {
                link.start(connection, Hello.parse(connection.privateData(), content), true);
                if (!result.complete(link)) {
                    cutOff(link);
                }
                return;
            }
            problem = Failures.ofConnect(failure);
        } catch (ProtocolException e) {
            problem = new ProtocolException(
                    "the answer of " + connection.remoteAddress() + " is wrong: " + e.getMessage());
        }
        link.resources().abandon();
        result.completeExceptionally(problem);
    }

    /** Cuts off a link that has no owner, so that its peer does not take it for an orderly end. Takes the lock itself. */
    public static void cutOff(Link link) {
        link.lock.lock();
        try {
            link.fail(new SocketException(link.resources() + " was never used"));
            link.close();
        } finally {
            link.lock.unlock();
        }
    }
}

package io.verbs4j.message;

import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.transport.Acceptor;
import io.verbs4j.internal.transport.Hello;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Accepts {@link MessageChannel}s, within the limits of its {@link MessageOptions}. Handshakes run by themselves, so a slow
 * or hostile client holds up no other. Thread-safe.
 */
public final class MessageServer implements Closeable {
    private final Acceptor acceptor;
    private final MessageOptions options;

    private MessageServer(Acceptor acceptor, MessageOptions options) {
        this.acceptor = acceptor;
        this.options = options;
    }

    /** Listens with the default options. */
    public static MessageServer bind(InetSocketAddress address) throws IOException {
        return bind(address, MessageOptions.defaults());
    }

    /**
     * Listens on the device that has an address, or on every device for a wildcard. Port 0 takes a free one.
     *
     * @throws java.net.BindException if there is no such device, or the port is taken
     */
    public static MessageServer bind(InetSocketAddress address, MessageOptions options) throws IOException {
        return new MessageServer(Acceptor.bind(address, Hello.Content.MESSAGES, options.settings), options);
    }

    /**
     * Waits for the next client. The caller closes the channel.
     *
     * @throws java.nio.channels.ClosedChannelException once the server is closed
     */
    public MessageChannel accept() throws IOException {
        return accept(Session.FOREVER);
    }

    /** Accepts as {@link #accept()} does, or throws {@link java.net.SocketTimeoutException}. */
    public MessageChannel accept(Duration timeout) throws IOException {
        return accept(Deadline.nanos(timeout));
    }

    private MessageChannel accept(long nanos) throws IOException {
        return new MessageChannel(LinkFutures.await(acceptor.next(), nanos, "waiting for a client"), options);
    }

    /** Accepts without blocking. The future completes on a thread of the library, and can be cancelled. */
    public CompletableFuture<MessageChannel> acceptAsync() {
        return LinkFutures.channel(acceptor.next(), options);
    }

    /** Returns the address, with the port that was chosen if 0 was asked for. */
    public InetSocketAddress localAddress() {
        return acceptor.localAddress();
    }

    /** Returns the connections that count against the limit: in their handshake, waiting to be accepted, or live. */
    public int connections() {
        return acceptor.connections();
    }

    /** Stops listening, and breaks the connections that have not been accepted. The others stay open. */
    @Override
    public void close() {
        acceptor.close();
    }

    @Override
    public String toString() {
        return "the message server at " + localAddress();
    }
}

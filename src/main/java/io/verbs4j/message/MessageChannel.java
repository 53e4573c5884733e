package io.verbs4j.message;

import io.verbs4j.ProtectionDomain;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.internal.base.Deadline;
import io.verbs4j.internal.transport.Connector;
import io.verbs4j.internal.transport.Hello;
import io.verbs4j.internal.transport.Link;
import io.verbs4j.internal.transport.LinkResources;
import io.verbs4j.model.RemoteBuffer;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A connection that carries whole messages, in order, in both directions. A receiver that stops reading stops its sender.
 *
 * <p>Thread-safe: any number of threads may send and receive at once. Blocking calls suit virtual threads. They throw {@link
 * java.net.SocketTimeoutException} when their time is up, and {@link java.io.InterruptedIOException} on an interrupt. Either leaves the channel
 * usable, unless a part of a message had been sent. A dead peer becomes a {@link java.net.SocketException}, and one that breaks the
 * protocol a {@link java.net.ProtocolException}. Futures complete on a thread of the library.
 */
@SuppressWarnings("exports") // see module-info
public final class MessageChannel implements Closeable {
    private final Session session;
    private final ByteStream stream;
    private final LinkResources resources;
    private final int peerMaxMessage;

    MessageChannel(Link link, MessageOptions options) {
        session = new Session(link, options);
        resources = link.resources();
        peerMaxMessage = link.peerMaxMessage();
        stream = new ByteStream(session, peerMaxMessage);
    }

    /** Connects with the default options. */
    public static MessageChannel connect(InetSocketAddress address) throws IOException {
        return connect(address, MessageOptions.defaults());
    }

    /**
     * Connects to a {@link MessageServer}, through the device that reaches its address.
     *
     * @throws java.net.ConnectException if there is no such device, nothing listens, or the server refuses; the message says which
     */
    public static MessageChannel connect(InetSocketAddress address, MessageOptions options) throws IOException {
        CompletableFuture<Link> attempt = Connector.connect(address, null, Hello.Content.MESSAGES, options.settings);
        return new MessageChannel(LinkFutures.await(attempt, Session.FOREVER, "connecting to " + address), options);
    }

    /** Connects without blocking. Cancelling the future ends the attempt. */
    public static CompletableFuture<MessageChannel> connectAsync(InetSocketAddress address, MessageOptions options) {
        return LinkFutures.channel(
                Connector.connectAsync(address, null, Hello.Content.MESSAGES, options.settings), options);
    }

    /** Sends a message. It waits while the peer has no room, and the array is free when it returns. */
    public void send(byte[] message) throws IOException {
        send(message, 0, message.length);
    }

    /** Sends a range of an array as a message. */
    public void send(byte[] source, int offset, int length) throws IOException {
        checkRange(offset, length, source.length);
        session.send(source, offset, length, true, Session.FOREVER);
    }

    /** Sends a message, and waits no longer than the timeout. */
    public void send(byte[] message, Duration timeout) throws IOException {
        checkLength(message.length);
        session.send(message, 0, message.length, true, Deadline.nanos(timeout));
    }

    /** Sends the remaining bytes of a buffer as a message, and advances its position. */
    public void send(ByteBuffer message) throws IOException {
        checkLength(message.remaining());
        session.send(message);
    }

    /**
     * Sends a range of a buffer of {@link #domain()} as a message, and returns when the device is done with it. From 1 KiB
     * on, nothing is copied.
     */
    public void send(RegisteredBuffer source, long offset, long length) throws IOException {
        checkDomain(source);
        checkRange(offset, length, source.length());
        session.send(source, offset, length);
    }

    /**
     * Sends as {@link #send(byte[], int, int)} does, but may hold the message back so that short ones share a request. It
     * goes with the next send, receive, {@link #flush} or close.
     */
    public void enqueue(byte[] source, int offset, int length) throws IOException {
        checkRange(offset, length, source.length);
        session.send(source, offset, length, false, Session.FOREVER);
    }

    /** Sends what {@link #enqueue} has held back. It never waits. */
    public void flush() throws IOException {
        session.flush();
    }

    /** Sends without blocking. Leave the array alone until the future completes; it cannot be cancelled. */
    public CompletableFuture<Void> sendAsync(byte[] message) {
        checkLength(message.length);
        return session.start(new Outgoing().of(message, 0, message.length));
    }

    /** Sends a registered range without blocking. Leave it open and alone until the future completes. */
    public CompletableFuture<Void> sendAsync(RegisteredBuffer source, long offset, long length) {
        checkDomain(source);
        checkRange(offset, length, source.length());
        return session.start(new Outgoing().of(source, offset, length));
    }

    private void checkRange(long offset, long length, long size) {
        Objects.checkFromIndexSize(offset, length, size);
        checkLength(length);
    }

    private void checkLength(long length) {
        if (length > peerMaxMessage) {
            throw new IllegalArgumentException(
                    "the peer takes messages of up to " + peerMaxMessage + " bytes, not " + length);
        }
    }

    private void checkDomain(RegisteredBuffer buffer) {
        if (buffer.domain() != domain()) {
            throw new IllegalArgumentException(buffer + " is not of this channel's domain()");
        }
    }

    /** Waits for the next message. Returns null once the peer has closed, or shut its output, in good order. */
    public @Nullable Message receive() throws IOException {
        Message message = new Message();
        return session.receive(message, true, Session.FOREVER) > 0 ? message : null;
    }

    /** Receives as {@link #receive()} does, and waits no longer than the timeout. */
    public @Nullable Message receive(Duration timeout) throws IOException {
        Message message = new Message();
        return session.receive(message, true, Deadline.nanos(timeout)) > 0 ? message : null;
    }

    /** Waits for the next message, and puts it in the place of an earlier one. Returns false at the orderly end. */
    public boolean receive(Message into, Duration timeout) throws IOException {
        return session.receive(into, true, Deadline.nanos(timeout)) > 0;
    }

    /**
     * Puts the next message in the place of an earlier one, without waiting or allocating.
     *
     * @return 1 with a message, 0 if none has come, or -1 at the orderly end
     */
    public int poll(Message into) throws IOException {
        return session.receive(into, false, 0);
    }

    /** Receives without blocking. A future that is cancelled, or times out, leaves its message to the next receive. */
    public CompletableFuture<@Nullable Message> receiveAsync() {
        return session.receiveAsync();
    }

    /** Reads the peer's memory, behind all earlier sends. If the peer's device refuses, the connection breaks. */
    public void read(RegisteredBuffer target, long offset, long length, RemoteBuffer source, long sourceOffset)
            throws IOException {
        session.perform(new Outgoing().of(target, offset, length).oneSided(true, source, sourceOffset));
    }

    /** Writes the peer's memory. A message that is sent afterwards arrives after the data. */
    public void write(RegisteredBuffer source, long offset, long length, RemoteBuffer target, long targetOffset)
            throws IOException {
        session.perform(new Outgoing().of(source, offset, length).oneSided(false, target, targetOffset));
    }

    /** Reads the peer's memory without blocking. */
    public CompletableFuture<Void> readAsync(
            RegisteredBuffer target, long offset, long length, RemoteBuffer source, long sourceOffset) {
        return session.start(new Outgoing().of(target, offset, length).oneSided(true, source, sourceOffset));
    }

    /** Writes the peer's memory without blocking. */
    public CompletableFuture<Void> writeAsync(
            RegisteredBuffer source, long offset, long length, RemoteBuffer target, long targetOffset) {
        return session.start(new Outgoing().of(source, offset, length).oneSided(false, target, targetOffset));
    }

    /** Returns the connection as a blocking channel of bytes, which ignores the bounds of messages. Its close closes this. */
    public ByteChannel byteChannel() {
        return stream;
    }

    /** Returns the bytes of all messages as one stream. Its close closes this, as a socket's does. */
    public InputStream inputStream() {
        return stream.input;
    }

    /** Returns a stream that sends each write at once. Its close closes this, as a socket's does. */
    public OutputStream outputStream() {
        return stream.output;
    }

    /** Sets how long a read of {@link #inputStream} or {@link #byteChannel} waits; zero, the default, is for ever. */
    public void setReadTimeout(Duration timeout) {
        stream.readTimeout = timeout.isZero() ? Session.FOREVER : Deadline.nanos(timeout);
    }

    /** Ends this direction behind all that was sent. The peer sees the end, and can still send. */
    public void shutdownOutput() throws IOException {
        session.shutdownOutput();
    }

    /**
     * Returns the domain whose buffers this channel can use. Other channels may share it. Unless the options gave it, it is
     * closed with the last of them, and with its buffers.
     */
    public ProtectionDomain domain() {
        return resources.domain();
    }

    /** Returns the longest message that the peer takes. */
    public int peerMaxMessage() {
        return peerMaxMessage;
    }

    /** Returns our own address. */
    public InetSocketAddress localAddress() {
        return resources.localAddress();
    }

    /** Returns the peer's address. */
    public InetSocketAddress remoteAddress() {
        return resources.remoteAddress();
    }

    /** Says whether {@link #close} has not been called. */
    public boolean isOpen() {
        return session.isOpen();
    }

    /**
     * Waits until all that was sent is with the peer, drops what has not been read, and releases everything. The peer timeout
     * bounds the wait for room, and that for the peer's confirmation.
     *
     * @throws java.net.SocketException if the connection broke after a send, and no other call has said so
     */
    @Override
    public void close() throws IOException {
        session.close();
    }

    @Override
    public String toString() {
        return resources.toString();
    }
}

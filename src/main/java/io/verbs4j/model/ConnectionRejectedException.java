package io.verbs4j.model;

/** The peer turned a connection down. */
public final class ConnectionRejectedException extends RdmaException {
    private static final long serialVersionUID = 1;

    /** Why the peer said no. Only a verbs4j listener tells the second, third and fourth from the first. */
    public enum Kind {
        /** The peer's application rejected the request. */
        APPLICATION,
        /** Too many requests were waiting to be taken. Try again later. */
        BACKLOG_FULL,
        /** The listener was closed before it answered. Try again once the server is back. */
        LISTENER_CLOSED,
        /** The request came through a device that the listener does not serve. */
        OTHER_DEVICE,
        /** The peer's connection manager refused the terms, such as the path's MTU. */
        TERMS
    }

    /** Why the peer said no. */
    private final Kind kind;

    /** What the peer sent. */
    private final byte[] privateData;

    /** Creates an exception that carries the peer's private data. */
    public ConnectionRejectedException(String message, byte[] privateData) {
        this(Kind.APPLICATION, message, privateData);
    }

    /** Creates an exception of any kind. */
    public ConnectionRejectedException(Kind kind, String message, byte[] privateData) {
        super(Reason.REJECTED, message);
        this.kind = kind;
        this.privateData = privateData.clone();
    }

    /** Returns why the peer said no. */
    public Kind kind() {
        return kind;
    }

    @Override
    public boolean isTransient() {
        return kind == Kind.BACKLOG_FULL || kind == Kind.LISTENER_CLOSED;
    }

    /** Returns the private data of the peer's application, perhaps padded with zeros. */
    public byte[] privateData() {
        return privateData.clone();
    }
}

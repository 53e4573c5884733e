package io.verbs4j.model;

/** The peer turned a connection down. */
public final class ConnectionRejectedException extends RdmaException {
    private static final long serialVersionUID = 1;

    /** What the peer sent. */
    private final byte[] privateData;

    /** Creates an exception that carries the peer's private data. */
    public ConnectionRejectedException(String message, byte[] privateData) {
        super(Reason.REJECTED, message);
        this.privateData = privateData.clone();
    }

    /** Returns the private data that came with the rejection. */
    public byte[] privateData() {
        return privateData.clone();
    }
}

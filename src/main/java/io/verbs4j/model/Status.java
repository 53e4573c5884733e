package io.verbs4j.model;

/** Why a request failed ({@code ibv_wc_status}, and three causes that the library itself reports). */
public enum Status {
    /** A message did not fit the receive, or was too long to send. */
    LOCAL_LENGTH_ERROR("the message is larger than the receive buffer or the port allows"),
    /** The request does not suit the queue pair. */
    LOCAL_OPERATION_ERROR("the device found the request invalid for this queue pair"),
    /** A local buffer is not registered, or lacks a right. */
    LOCAL_PROTECTION_ERROR("a local buffer is no longer registered, or lacks a right"),
    /** An incoming write with immediate data broke a protection rule. */
    LOCAL_ACCESS_ERROR("a write from the peer was refused here"),
    /** The queue pair was in the error state. */
    FLUSHED("the queue pair is in the error state"),
    /** A memory window could not be bound. */
    BIND_ERROR("the window could not be bound; invalidate it before binding it again"),
    /** The peer answered with something unexpected. */
    BAD_RESPONSE("the peer's response made no sense"),
    /** The peer found the request invalid. */
    REMOTE_INVALID_REQUEST("the peer refused the request; check the size of its receives and its queue pair's rights"),
    /** The remote key, range or rights are wrong. */
    REMOTE_ACCESS_ERROR("the peer refused access; check that its region is open, and the key, range and rights"),
    /** The peer could not carry the request out. */
    REMOTE_OPERATION_ERROR("the peer could not carry out the request; check its receive buffers"),
    /** The peer aborted the operation. */
    REMOTE_ABORTED("the peer aborted the operation"),
    /** The peer did not answer. */
    RETRY_EXCEEDED("the peer did not answer; it may have closed or died, or a port is down"),
    /** The peer had no receive posted. */
    RNR_RETRY_EXCEEDED("the peer had no receive posted; post receives earlier, or raise rnrRetryCount"),
    /** The device refused the request, or an earlier one of its batch, when it was submitted. */
    NOT_POSTED("the device refused the batch"),
    /** The queue was closed or reset first. The request may or may not have been carried out. */
    CANCELLED("its queue was closed or reset before it completed"),
    /** The device failed or was removed. The request may or may not have been carried out. */
    DEVICE_REMOVED("the device failed or was removed; open it again when it is back"),
    /** Any other failure. */
    OTHER("the device reported an error; see the kernel log");

    private final String description;

    Status(String description) {
        this.description = description;
    }

    /** Returns the usual cause, in words. */
    public String description() {
        return description;
    }
}

package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Dialect;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.Status;

/** What NetworkDirect's statuses mean. Only 0 is success, and a time-out is positive. */
enum NdStatus implements Dialect {
    INSTANCE;

    static final int TIMEOUT = 0x102; // C: ND_TIMEOUT
    static final int PENDING = 0x103; // C: ND_PENDING
    static final int BUFFER_OVERFLOW = 0x80000005; // C: ND_BUFFER_OVERFLOW
    static final int DEVICE_BUSY = 0x80000011; // C: ND_DEVICE_BUSY
    static final int NO_MORE_ENTRIES = 0x8000001A; // C: ND_NO_MORE_ENTRIES
    static final int ACCESS_VIOLATION = 0xC0000005; // C: ND_ACCESS_VIOLATION
    static final int INVALID_PARAMETER = 0xC000000D; // C: ND_INVALID_PARAMETER
    static final int INVALID_DEVICE_REQUEST = 0xC0000010; // C: ND_INVALID_DEVICE_REQUEST
    static final int NO_MEMORY = 0xC0000017; // C: ND_NO_MEMORY
    static final int INVALID_PARAMETER_MIX = 0xC0000030; // C: ND_INVALID_PARAMETER_MIX
    static final int DATA_OVERRUN = 0xC000003C; // C: ND_DATA_OVERRUN
    static final int DATA_ERROR = 0xC000003E; // C: ND_DATA_ERROR
    static final int SHARING_VIOLATION = 0xC0000043; // C: ND_SHARING_VIOLATION
    static final int INSUFFICIENT_RESOURCES = 0xC000009A; // C: ND_INSUFFICIENT_RESOURCES
    static final int IO_TIMEOUT = 0xC00000B5; // C: ND_IO_TIMEOUT
    static final int NOT_SUPPORTED = 0xC00000BB; // C: ND_NOT_SUPPORTED
    static final int BAD_NETWORK_NAME = 0xC00000CC; // C: ND_BAD_NETWORK_NAME
    static final int INTERNAL_ERROR = 0xC00000E5; // C: ND_INTERNAL_ERROR
    static final int INVALID_PARAMETER_1 = 0xC00000EF; // C: ND_INVALID_PARAMETER_1
    static final int INVALID_PARAMETER_10 = 0xC00000F8; // C: ND_INVALID_PARAMETER_10
    static final int CANCELED = 0xC0000120; // C: ND_CANCELED
    static final int REMOTE_ERROR = 0xC000013D; // C: ND_REMOTE_ERROR
    static final int INVALID_ADDRESS = 0xC0000141; // C: ND_INVALID_ADDRESS
    static final int INVALID_DEVICE_STATE = 0xC0000184; // C: ND_INVALID_DEVICE_STATE
    static final int INVALID_BUFFER_SIZE = 0xC0000206; // C: ND_INVALID_BUFFER_SIZE
    static final int TOO_MANY_ADDRESSES = 0xC0000209; // C: ND_TOO_MANY_ADDRESSES
    static final int ADDRESS_ALREADY_EXISTS = 0xC000020A; // C: ND_ADDRESS_ALREADY_EXISTS
    static final int CONNECTION_REFUSED = 0xC0000236; // C: ND_CONNECTION_REFUSED
    static final int CONNECTION_INVALID = 0xC000023A; // C: ND_CONNECTION_INVALID
    static final int NETWORK_UNREACHABLE = 0xC000023C; // C: ND_NETWORK_UNREACHABLE
    static final int HOST_UNREACHABLE = 0xC000023D; // C: ND_HOST_UNREACHABLE
    static final int REQUEST_ABORTED = 0xC0000240; // C: ND_REQUEST_ABORTED
    static final int CONNECTION_ABORTED = 0xC0000241; // C: ND_CONNECTION_ABORTED
    static final int DEVICE_REMOVED = 0xC00002B6; // C: ND_DEVICE_REMOVED
    static final int NOT_IMPLEMENTED = 0x80004001; // C: E_NOTIMPL

    @Override
    public boolean hasStarted(int result) {
        return result == PENDING;
    }

    @Override
    public int overlappedResult(long function, long object, long overlapped, long scratch) {
        return (int) PointerCall.call(function, object, overlapped, 0);
    }

    /** Clean-up works even after a removal. */
    @Override
    public boolean isForgotten(int result) {
        return false;
    }

    static String receiveFailure(int code) {
        return INSTANCE.message(code, "Receive", "the batch");
    }

    @Override
    public Meaning meaning(int code, String call) {
        if (code >= INVALID_PARAMETER_1 && code <= INVALID_PARAMETER_10) {
            return new Meaning(
                    Reason.INVALID_ARGUMENT,
                    "argument " + (code - INVALID_PARAMETER_1 + 1)
                            + " is invalid. Compare it with the device's limits");
        }
        boolean withdrawn = code == INVALID_DEVICE_STATE && call.equals(Method.ACCEPT.toString());
        return switch (withdrawn ? CONNECTION_ABORTED : code) {
            case TIMEOUT, IO_TIMEOUT -> new Meaning(Reason.TIMED_OUT, "the peer did not answer in time");
            case NO_MEMORY, INSUFFICIENT_RESOURCES, NO_MORE_ENTRIES, TOO_MANY_ADDRESSES ->
                new Meaning(Reason.OUT_OF_RESOURCES, "memory or room ran out. Ask for less, or close unused objects");
            case INVALID_PARAMETER, INVALID_PARAMETER_MIX, INVALID_BUFFER_SIZE, BUFFER_OVERFLOW, DATA_OVERRUN ->
                new Meaning(Reason.INVALID_ARGUMENT, "an argument is invalid. Compare them with the device's limits");
            case ACCESS_VIOLATION ->
                new Meaning(Reason.INVALID_ARGUMENT, "the memory is not mapped, or does not allow that access");
            case NOT_SUPPORTED, NOT_IMPLEMENTED ->
                new Meaning(Reason.UNSUPPORTED, "the provider does not implement this");
            case DEVICE_BUSY -> new Meaning(Reason.BUSY, "the object is still in use");
            case INVALID_DEVICE_STATE, INVALID_DEVICE_REQUEST, CONNECTION_INVALID ->
                new Meaning(Reason.OTHER, "the object is in the wrong state");
            case SHARING_VIOLATION, ADDRESS_ALREADY_EXISTS ->
                new Meaning(Reason.ADDRESS_IN_USE, "the address is taken. Choose another port, or port 0 for any");
            case INVALID_ADDRESS, NETWORK_UNREACHABLE, HOST_UNREACHABLE, BAD_NETWORK_NAME ->
                new Meaning(Reason.UNREACHABLE, "the adapter does not have that address, or a route to it");
            case CONNECTION_REFUSED, CONNECTION_ABORTED ->
                new Meaning(Reason.REFUSED, "nothing is listening there, or the peer gave up");
            case DEVICE_REMOVED -> new Meaning(Reason.DEVICE_REMOVED, Status.DEVICE_REMOVED.description());
            default -> new Meaning(Reason.OTHER, "see the system event log");
        };
    }
}

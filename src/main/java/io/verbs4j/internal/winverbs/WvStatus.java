package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.com.Dialect;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.model.RdmaException.Reason;
import io.verbs4j.model.Status;

/**
 * What the result codes of WinVerbs mean. Only 0 is success: a time-out is positive, and a call that
 * has merely started is negative. A condition has one code from a method, and another from an overlapped result.
 */
enum WvStatus implements Dialect {
    INSTANCE;

    static final int REFUSED = 0xC0000236; // C: WV_CONNECTION_REFUSED
    static final int NOT_FOUND = 0x80070490; // C: WV_NOT_FOUND
    private static final int IO_PENDING = 0x800703E5; // C: WV_IO_PENDING

    @Override
    public boolean hasStarted(int result) {
        return result == IO_PENDING;
    }

    @Override
    public int overlappedResult(long function, long object, long overlapped, long scratch) {
        return (int) PointerCall.call(function, object, overlapped, scratch, 0);
    }

    @Override
    public boolean isForgotten(int result) {
        return result == NOT_FOUND;
    }

    static String receiveFailure(int code) {
        return INSTANCE.message(code, "PostReceive", "the batch");
    }

    @Override
    public Meaning meaning(int code, String call) {
        Meaning removed = new Meaning(Reason.DEVICE_REMOVED, Status.DEVICE_REMOVED.description());
        Meaning unreachable = new Meaning(Reason.UNREACHABLE, "no RDMA adapter has that address, or a route to it");
        return switch (code) {
            case 0x102, 0xC00000B5, 0x80070079 -> new Meaning(Reason.TIMED_OUT, "the peer did not answer in time");
            // Older versions of Windows translate "no such device" to "file not found".
            case 0x80070002 ->
                call.startsWith("IWVDevice")
                        ? removed
                        : new Meaning(
                                Reason.NO_DEVICE,
                                "the driver is missing. Install winverbs.sys and the adapter's driver");
            // Every object that is passed in is alive, so one that the driver does not know went with its adapter.
            case NOT_FOUND, 0xC0000225 -> call.endsWith("Address") ? unreachable : removed;
            case 0x80070005, 0xC0000022 -> new Meaning(Reason.PERMISSION_DENIED, "access is denied");
            case 0xC0000017, 0xC000009A, 0x80070008, 0x8007000E ->
                new Meaning(Reason.OUT_OF_RESOURCES, "memory or room ran out. Ask for less, or close unused objects");
            case 0xC000000D, 0x80070057 ->
                new Meaning(Reason.INVALID_ARGUMENT, "an argument is invalid. Compare them with the device's limits");
            case 0x80004001 -> new Meaning(Reason.UNSUPPORTED, "WinVerbs does not implement this");
            case 0xC00000BB, 0x80070032 -> new Meaning(Reason.OTHER, "the object is in the wrong state");
            case 0xC000020A, 0x80072740 ->
                new Meaning(Reason.ADDRESS_IN_USE, "the address is taken. Choose another port, or port 0 for any");
            case 0xC0000141, 0xC000023D, 0x80070035, 0x80072741 -> unreachable;
            // An Accept ends with "not connected" if the peer has withdrawn its request.
            case REFUSED, 0x800704C9, 0x80070047, 0xC0000184, 0x80070016 ->
                new Meaning(Reason.REFUSED, "nothing is listening there, or the peer gave up");
            case 0xC00002B6, 0x80070651, 0xC000000E, 0x800701B1 -> removed;
            case 0xC0000001, 0x8007001F ->
                new Meaning(
                        Reason.OTHER,
                        "the adapter refused. Compare the arguments with its limits, and see the system event log");
            default -> new Meaning(Reason.OTHER, "see the system event log");
        };
    }
}

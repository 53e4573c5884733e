package io.verbs4j.internal.winverbs;

import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.model.Status;
import java.nio.ByteBuffer;

/** An array of {@code WV_COMPLETION}. */
final class WvCompletions implements CompletionBatch {
    private static final int SIZE = 56; // C: sizeof(WV_COMPLETION)
    private static final int CONTEXT = 0; // C: WV_COMPLETION.QpContext
    private static final int ID = 8; // C: WV_COMPLETION.WrId
    private static final int OPCODE = 16; // C: WV_COMPLETION.Opcode
    private static final int LENGTH = 20; // C: WV_COMPLETION.Length
    private static final int VENDOR_CODE = 24; // C: WV_COMPLETION.VendorCode
    private static final int STATUS = 32; // C: WV_COMPLETION.Status
    private static final int FLAGS = 36; // C: WV_COMPLETION.Flags
    private static final int IMMEDIATE = 40; // C: WV_COMPLETION.ImmediateData
    private static final int SOURCE_NUMBER = 44; // C: WV_COMPLETION.SourceQpn
    private static final int SOURCE_LID = 50; // C: WV_COMPLETION.SLid
    private static final int SERVICE_LEVEL = 52; // C: WV_COMPLETION.SL

    private static final int WITH_IMMEDIATE = 1; // C: WV_WC_IMMEDIATE
    private static final int WITH_GLOBAL_ROUTE = 4; // C: WV_WC_GRH_VALID
    private static final int RECEIVED_WRITE = 129; // C: WvReceiveRdmaWrite

    private final long function;
    private final long queue;
    private final NativeBlock block;
    private final ByteBuffer bytes;
    private final long address;

    WvCompletions(long function, long queue, int capacity) {
        this.function = function;
        this.queue = queue;
        block = new NativeBlock((long) capacity * SIZE);
        bytes = block.bytes();
        address = block.address();
    }

    @Override
    public int poll(int limit) {
        return (int) PointerCall.call(function, queue, address, limit);
    }

    @Override
    public void free() {
        block.free();
    }

    private int intAt(int index, int offset) {
        return bytes.getInt(index * SIZE + offset);
    }

    private long longAt(int index, int offset) {
        return bytes.getLong(index * SIZE + offset);
    }

    @Override
    public long id(int index) {
        return longAt(index, ID);
    }

    @Override
    public boolean succeeded(int index) {
        return intAt(index, STATUS) == 0;
    }

    @Override
    public Status status(int index) {
        return switch (intAt(index, STATUS)) {
            case 1 -> Status.LOCAL_LENGTH_ERROR; // C: WvWcLocalLengthError
            case 2 -> Status.LOCAL_OPERATION_ERROR; // C: WvWcLocalOpError
            case 3 -> Status.LOCAL_PROTECTION_ERROR; // C: WvWcLocalProtectionError
            case 4 -> Status.FLUSHED; // C: WvWcFlushed
            case 5 -> Status.BIND_ERROR; // C: WvWcMwBindError
            case 6 -> Status.REMOTE_ACCESS_ERROR; // C: WvWcRemoteAccessError
            case 7 -> Status.REMOTE_OPERATION_ERROR; // C: WvWcRemoteOpError
            case 8 -> Status.RNR_RETRY_EXCEEDED; // C: WvWcRnrRetryError
            case 9 -> Status.RETRY_EXCEEDED; // C: WvWcTimeoutRetryError
            case 10 -> Status.REMOTE_INVALID_REQUEST; // C: WvWcRemoteInvalidRequest
            case 11 -> Status.BAD_RESPONSE; // C: WvWcBadResponse
            case 12 -> Status.LOCAL_ACCESS_ERROR; // C: WvWcLocalAccessError
            case 16 -> Status.REMOTE_ABORTED; // the driver's own code, which the header does not name
            default -> Status.OTHER;
        };
    }

    @Override
    public long vendorCode(int index) {
        return longAt(index, VENDOR_CODE);
    }

    @Override
    public long queuePairTag(int index) {
        return longAt(index, CONTEXT);
    }

    @Override
    public int length(int index) {
        return intAt(index, LENGTH);
    }

    @Override
    public boolean hasImmediate(int index) {
        return (intAt(index, FLAGS) & WITH_IMMEDIATE) != 0;
    }

    @Override
    public int immediate(int index) {
        return Integer.reverseBytes(intAt(index, IMMEDIATE));
    }

    @Override
    public boolean isRemoteWrite(int index) {
        return intAt(index, OPCODE) == RECEIVED_WRITE;
    }

    @Override
    public boolean hasInvalidatedKey(int index) {
        return false;
    }

    @Override
    public int invalidatedKey(int index) {
        return 0;
    }

    @Override
    public boolean hasGlobalRoute(int index) {
        return (intAt(index, FLAGS) & WITH_GLOBAL_ROUTE) != 0;
    }

    @Override
    public int senderNumber(int index) {
        return Integer.reverseBytes(intAt(index, SOURCE_NUMBER));
    }

    @Override
    public int senderLid(int index) {
        return Character.reverseBytes(bytes.getChar(index * SIZE + SOURCE_LID));
    }

    @Override
    public int serviceLevel(int index) {
        return bytes.get(index * SIZE + SERVICE_LEVEL) & 0xf;
    }
}

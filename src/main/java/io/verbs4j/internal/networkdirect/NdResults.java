package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.os.NativeBlock;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.spi.CompletionBatch;
import io.verbs4j.model.Status;
import java.nio.ByteBuffer;

/** An array of {@code ND2_RESULT}. It has no immediate data, invalidations or senders. */
final class NdResults implements CompletionBatch {
    private static final int SIZE = 32; // C: sizeof(ND2_RESULT)
    private static final int STATUS = 0; // C: ND2_RESULT.Status
    private static final int LENGTH = 4; // C: ND2_RESULT.BytesTransferred
    private static final int CONTEXT = 8; // C: ND2_RESULT.QueuePairContext
    private static final int ID = 16; // C: ND2_RESULT.RequestContext
    private static final int TYPE = 24; // C: ND2_RESULT.RequestType
    private static final int READ = 4; // C: Nd2RequestTypeRead
    private static final int WRITE = 5; // C: Nd2RequestTypeWrite

    private final long function;
    private final long queue;
    private final NativeBlock block;
    private final ByteBuffer bytes;

    NdResults(long function, long queue, int capacity) {
        this.function = function;
        this.queue = queue;
        block = new NativeBlock((long) capacity * SIZE);
        bytes = block.bytes();
    }

    @Override
    public int poll(int limit) {
        return (int) PointerCall.call(function, queue, block.address(), limit);
    }

    @Override
    public void free() {
        block.free();
    }

    private int intAt(int index, int offset) {
        return bytes.getInt(index * SIZE + offset);
    }

    /** Providers differ in which of two codes they give for a bad remote key, and neither code means only that. */
    @Override
    public Status status(int index) {
        boolean remote = intAt(index, TYPE) == READ || intAt(index, TYPE) == WRITE;
        return switch (intAt(index, STATUS)) {
            case NdStatus.CANCELED -> Status.FLUSHED;
            case NdStatus.BUFFER_OVERFLOW, NdStatus.DATA_OVERRUN -> Status.LOCAL_LENGTH_ERROR;
            case NdStatus.ACCESS_VIOLATION -> remote ? Status.REMOTE_ACCESS_ERROR : Status.LOCAL_PROTECTION_ERROR;
            case NdStatus.REMOTE_ERROR -> remote ? Status.REMOTE_ACCESS_ERROR : Status.REMOTE_OPERATION_ERROR;
            case NdStatus.DATA_ERROR, NdStatus.REQUEST_ABORTED -> Status.REMOTE_OPERATION_ERROR;
            case NdStatus.IO_TIMEOUT -> Status.RETRY_EXCEEDED;
            case NdStatus.INVALID_DEVICE_REQUEST, NdStatus.INTERNAL_ERROR -> Status.LOCAL_OPERATION_ERROR;
            case NdStatus.DEVICE_REMOVED -> Status.DEVICE_REMOVED;
            default -> Status.OTHER;
        };
    }

    @Override
    public long id(int index) {
        return bytes.getLong(index * SIZE + ID);
    }

    @Override
    public boolean succeeded(int index) {
        return intAt(index, STATUS) == 0;
    }

    @Override
    public long vendorCode(int index) {
        return Integer.toUnsignedLong(intAt(index, STATUS));
    }

    @Override
    public long queuePairTag(int index) {
        return bytes.getLong(index * SIZE + CONTEXT);
    }

    @Override
    public int length(int index) {
        return intAt(index, LENGTH);
    }

    @Override
    public boolean hasImmediate(int index) {
        return false;
    }

    @Override
    public boolean isRemoteWrite(int index) {
        return false;
    }

    @Override
    public boolean hasInvalidatedKey(int index) {
        return false;
    }

    @Override
    public boolean hasGlobalRoute(int index) {
        return false;
    }

    @Override
    public int immediate(int index) {
        return 0;
    }

    @Override
    public int invalidatedKey(int index) {
        return 0;
    }

    @Override
    public int senderNumber(int index) {
        return 0;
    }

    @Override
    public int senderLid(int index) {
        return 0;
    }

    @Override
    public int serviceLevel(int index) {
        return 0;
    }
}

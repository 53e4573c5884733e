package io.verbs4j;

import io.verbs4j.internal.rules.Ranges;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RemoteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Stages runs of like requests. The first takes the usual way, and the checks of the last cover all in between. */
final class RequestRuns {
    private RequestRuns() {}

    /** Each field of the request is read once, so that another thread that changes it cannot get past a check. */
    static int stage(SendQueue queue, long token, SendRequest request, int count, long stride, long remoteStride) {
        request.used = true;
        Operation operation = request.operation;
        RemoteBuffer remote = request.remote;
        long remoteOffset = request.remoteOffset;
        boolean oneSided = operation == Operation.WRITE || operation == Operation.READ;
        if (!oneSided && operation != Operation.SEND) {
            throw new IllegalArgumentException("a run repeats a send, a write or a read, not " + operation);
        }
        if (request.segments.count() != 1) {
            throw new IllegalArgumentException(
                    "a run needs one segment that is not empty, and this request has " + request.segments.count());
        }
        if (request.flags != 0 || request.signaled || request.destination != null) {
            throw new IllegalArgumentException("a run repeats a request without options; stage these one by one");
        }
        if (count < 1 || stride < 0 || remoteStride < 0) {
            throw new IllegalArgumentException("a run needs a positive count and strides that are not negative, not "
                    + count + ", " + stride + " and " + remoteStride);
        }
        RegisteredBuffer buffer = request.segments.buffer(0);
        long offset = request.segments.offset(0);
        long length = request.segments.length(0);
        if (!Ranges.runFits(offset, length, count, stride, buffer.length)) {
            throw outOfRange(offset, length, count, stride, "local " + buffer);
        }
        if (oneSided
                && !Ranges.runFits(
                        remoteOffset,
                        length,
                        count,
                        remoteStride,
                        Objects.requireNonNull(remote).length())) {
            throw outOfRange(remoteOffset, length, count, remoteStride, remote.toString());
        }

        if (!stageOne(queue, operation, token, buffer, offset, length, remote, remoteOffset)) {
            return 0;
        }
        long details = queue.ring[2 * ((int) (queue.staged - 1) & queue.mask) + 1];
        if ((details & (WorkQueue.HOLDS | WorkQueue.SIGNALED)) == 0 && length > queue.maxInline) {
            int more = (int) Math.max(0, Math.min(count - 1, queue.room - (queue.staged - queue.retiredSoFar())));
            writeRequests(
                    queue, operation, more, buffer, offset, (int) length, stride, remote, remoteOffset, remoteStride);
            queue.commitAlike(more, token + 1, details, buffer);
            return 1 + more;
        }
        // Requests that hold their buffer, are signaled or go inline need more than a copy of the first.
        for (int done = 1; done < count; done++) {
            long here = offset + done * stride;
            long there = remoteOffset + done * remoteStride;
            if (!stageOne(queue, operation, token + done, buffer, here, length, remote, there)) {
                return done;
            }
        }
        return count;
    }

    private static IndexOutOfBoundsException outOfRange(
            long offset, long length, int count, long stride, String buffer) {
        return new IndexOutOfBoundsException("a run of " + count + " times " + length + " bytes, " + stride
                + " apart from offset " + offset + " on, does not fit in the " + buffer);
    }

    private static boolean stageOne(
            SendQueue queue,
            Operation operation,
            long token,
            RegisteredBuffer buffer,
            long offset,
            long length,
            @Nullable RemoteBuffer remote,
            long remoteOffset) {
        if (operation == Operation.SEND) {
            return queue.send(token, buffer, offset, length);
        }
        return operation == Operation.WRITE
                ? queue.write(token, buffer, offset, length, Objects.requireNonNull(remote), remoteOffset)
                : queue.read(token, buffer, offset, length, Objects.requireNonNull(remote), remoteOffset);
    }

    /** Writes the native requests that follow the one at these offsets. */
    private static void writeRequests(
            SendQueue queue,
            Operation operation,
            int count,
            RegisteredBuffer buffer,
            long offset,
            int length,
            long stride,
            @Nullable RemoteBuffer remote,
            long remoteOffset,
            long remoteStride) {
        SendChain chain = queue.chain;
        int first = queue.batchSize();
        int number = (int) queue.staged;
        long idBase = queue.idBase;
        long here = buffer.address + offset;
        int localKey = buffer.localKey;
        long there = remote == null ? 0 : remote.address() + remoteOffset;
        int remoteKey = remote == null ? 0 : remote.key();
        for (int index = first; index < first + count; index++) {
            long id = idBase | Integer.toUnsignedLong(number++);
            here += stride;
            there += remoteStride;
            chain.segment(index, 0, here, length, localKey);
            if (operation == Operation.WRITE) {
                chain.write(index, id, 1, 0, 0, there, remoteKey);
            } else if (operation == Operation.READ) {
                chain.read(index, id, 1, 0, there, remoteKey);
            } else {
                chain.send(index, id, 1, 0, 0);
            }
        }
    }
}

package io.verbs4j.examples.blocks;

import io.verbs4j.CompletionQueue;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.model.RemoteBuffer;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * What the two sides say. The server's private data is the number of blocks. A request is a block's number, and its
 * reply is the block's checksum and place. Replies come in order. A client has a credit for each request that may be
 * unanswered, which is how the server always has a receive ready.
 */
final class Protocol {
    static final int CREDITS = 8;
    static final int REQUEST_BYTES = Integer.BYTES;
    static final int REPLY_BYTES = Integer.BYTES + RemoteBuffer.BYTES;
    static final int LARGEST_BLOCK = 1 << 20;

    /** A send's callback can come after the message that answers it, so each queue has room to spare. */
    static final int SEND_DEPTH = 4 * CREDITS;

    private Protocol() {}

    static QueuePair newQueuePair(ProtectionDomain domain, CompletionQueue completions) {
        return domain.queuePair(completions)
                .sendDepth(SEND_DEPTH)
                .receiveDepth(CREDITS)
                .build();
    }

    static int checksum(ByteBuffer bytes) {
        CRC32C checksum = new CRC32C();
        checksum.update(bytes);
        return (int) checksum.getValue();
    }
}

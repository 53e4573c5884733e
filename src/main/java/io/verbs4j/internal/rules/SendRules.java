package io.verbs4j.internal.rules;

import io.verbs4j.internal.spi.ProviderTraits;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Limit;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RemoteBuffer;
import java.util.Set;

/** What one send queue may be asked to do. Each check throws a message that says what to change. */
public final class SendRules {
    private static final int ATOMIC_BYTES = 8;

    private final String queuePair;
    private final QueuePairType type;
    private final DeviceInfo device;
    private final ProviderTraits traits;
    private final long maxMessage;
    private final int maxInline;
    private final boolean atomicWrites;
    private final long maxReadSegments;

    /** False once it is known that the peer serves no reads and atomics. */
    private volatile boolean peerServesReads = true;

    public SendRules(
            String queuePair, QueuePairShape shape, DeviceInfo device, ProviderTraits traits, long maxMessage) {
        this.queuePair = queuePair;
        type = shape.type();
        this.device = device;
        this.traits = traits;
        this.maxMessage = Math.min(Integer.MAX_VALUE, maxMessage);
        maxInline = shape.maxInline();
        atomicWrites = shape.atomicWrites();
        maxReadSegments = Math.max(1, device.limit(Limit.READ_SEGMENTS));
    }

    public void setReadDepth(int depth) {
        peerServesReads = depth > 0;
    }

    private static boolean needsResponse(Operation operation) {
        return operation == Operation.READ
                || operation == Operation.COMPARE_AND_SWAP
                || operation == Operation.FETCH_AND_ADD
                || operation == Operation.ATOMIC_WRITE;
    }

    /** Says whether the type of queue pair has an operation that names no address handle. */
    private boolean isPossible(Operation operation) {
        return needsResponse(operation) ? type == QueuePairType.RC : type != QueuePairType.UD;
    }

    /** Returns the longest send, write or read that needs no check but of its ranges and rights, or -1. */
    public int longest(Operation operation) {
        boolean plain = !needsResponse(operation) || (peerServesReads && !traits.readTargetNeedsRemoteWrite());
        return isPossible(operation) && plain ? (int) maxMessage : -1;
    }

    public void checkLength(long length) {
        if (length > maxMessage) {
            throw new IllegalArgumentException("a message of " + length + " bytes is too long for " + queuePair
                    + ", which takes " + maxMessage + (type == QueuePairType.UD ? " (one MTU)" : ""));
        }
    }

    public void checkSend(boolean addressed) {
        if (addressed == isPossible(Operation.SEND)) {
            throw new IllegalArgumentException(
                    (addressed ? "only a UD send takes" : "a UD send needs") + " an address handle: " + queuePair);
        }
    }

    /** Returns the remote address, as the next two do. */
    public long checkWrite(RemoteBuffer target, long offset, long length) {
        check(Operation.WRITE);
        return checkRemote(target, offset, length, Access.REMOTE_WRITE);
    }

    public long checkRead(RemoteBuffer source, long offset, long length, int segments) {
        check(Operation.READ);
        if (segments > maxReadSegments) {
            throw new IllegalArgumentException(segments + " segments are too many for a read on " + device.name()
                    + ", which takes " + maxReadSegments + "; stage a read for each");
        }
        return checkRemote(source, offset, length, Access.REMOTE_READ);
    }

    public long checkAtomic(Operation operation, RemoteBuffer target, long offset, long length) {
        require(Capability.ATOMICS);
        check(operation);
        if (length != ATOMIC_BYTES) {
            throw new IllegalArgumentException("an atomic needs one segment of 8 bytes for its result");
        }
        return checkAligned(checkRemote(target, offset, length, Access.REMOTE_ATOMIC));
    }

    public long checkAtomicWrite(RemoteBuffer target, long offset, int segments) {
        require(Capability.ATOMIC_WRITE);
        check(Operation.ATOMIC_WRITE);
        if (!atomicWrites) {
            throw new IllegalStateException(queuePair + " takes no atomic writes; build it with atomicWrites()");
        }
        if (segments != 0) {
            throw new IllegalArgumentException("an atomic write carries its value, and takes no segment");
        }
        return checkAligned(checkRemote(target, offset, ATOMIC_BYTES, Access.REMOTE_WRITE));
    }

    private static long checkAligned(long address) {
        if (address % ATOMIC_BYTES != 0) {
            throw new IllegalArgumentException(
                    "an atomic needs a remote address that is a multiple of 8, not 0x" + Long.toHexString(address));
        }
        return address;
    }

    /** Checks the rights of the local buffer of a read. */
    public void checkReadTarget(Set<Access> rights) {
        if (traits.readTargetNeedsRemoteWrite() && !rights.contains(Access.REMOTE_WRITE)) {
            throw new IllegalArgumentException("on " + device.name() + " the peer writes a read's data as it would a"
                    + " write's, so the local buffer must be registered with REMOTE_WRITE; it has " + rights);
        }
    }

    public void checkWindow(Operation operation) {
        require(Capability.MEMORY_WINDOWS);
        check(operation);
    }

    public void checkFlags(Operation operation, int flags) {
        boolean send = operation == Operation.SEND;
        if ((flags & (SendChain.IMMEDIATE | SendChain.INLINE)) != 0 && !send && operation != Operation.WRITE) {
            throw new IllegalArgumentException("a " + operation + " can have neither immediate nor inline data");
        }
        if ((flags & SendChain.IMMEDIATE) != 0) {
            require(Capability.IMMEDIATE_DATA);
        }
        if ((flags & SendChain.INVALIDATE) != 0) {
            require(Capability.REMOTE_INVALIDATION);
            if (!send || type != QueuePairType.RC || (flags & SendChain.IMMEDIATE) != 0) {
                throw new IllegalArgumentException("only an RC send without immediate data can invalidate a key");
            }
        }
    }

    public void checkInline(long length) {
        if (length > maxInline) {
            throw new IllegalArgumentException(length + " bytes are too many to send inline on " + queuePair
                    + ", which takes " + maxInline + "; raise maxInline");
        }
    }

    private void require(Capability capability) {
        if (!device.supports(capability)) {
            throw new RdmaException(
                    RdmaException.Reason.UNSUPPORTED, device.name() + " lacks the capability " + capability);
        }
    }

    private void check(Operation operation) {
        if (!isPossible(operation)) {
            throw new IllegalArgumentException(operation + " is not possible on " + queuePair);
        }
        if (needsResponse(operation) && !peerServesReads) {
            throw new IllegalStateException(operation + " would never be served on " + queuePair
                    + ": the peer's responderDepth, or our initiatorDepth, is 0");
        }
    }

    private static long checkRemote(RemoteBuffer remote, long offset, long length, Access right) {
        if (!remote.allows(right)) {
            throw new IllegalArgumentException("the " + remote + " was registered without " + right);
        }
        if (!Ranges.fits(offset, length, remote.length())) {
            throw outOfRange(remote, offset, length);
        }
        return remote.address() + offset;
    }

    private static IndexOutOfBoundsException outOfRange(RemoteBuffer remote, long offset, long length) {
        return new IndexOutOfBoundsException(length + " bytes at offset " + offset + " do not fit in the " + remote);
    }
}

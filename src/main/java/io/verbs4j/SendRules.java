package io.verbs4j;

import io.verbs4j.internal.spi.SendChain;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.DeviceInfo;
import io.verbs4j.model.Operation;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RemoteBuffer;
import java.util.Objects;

/** What one send queue may be asked to do. Each check throws a message that says what to change. */
final class SendRules {
    private static final int ATOMIC_BYTES = 8;

    private final QueuePair queuePair;
    private final QueuePairType type;
    private final long maxMessage;
    private final int maxInline;
    private final boolean atomics;
    private final boolean immediates;
    private final boolean windows;
    private final boolean remoteInvalidation;

    SendRules(QueuePair queuePair, QueuePairSettings settings) {
        this.queuePair = queuePair;
        type = settings.shape().type();
        maxInline = settings.shape().maxInline();
        maxMessage = type == QueuePairType.UD
                ? settings.mtu()
                : Math.min(Integer.MAX_VALUE, settings.port().maxMessageSize());
        DeviceInfo device = queuePair.context.info;
        atomics = device.supports(Capability.ATOMICS);
        immediates = device.supports(Capability.IMMEDIATE_DATA);
        windows = device.supports(Capability.MEMORY_WINDOWS);
        remoteInvalidation = device.supports(Capability.REMOTE_INVALIDATION);
    }

    /** Returns the longest send, write or read without an address handle, or -1 if the queue takes none. */
    int longest(Operation operation) {
        boolean possible = operation == Operation.READ ? type == QueuePairType.RC : type != QueuePairType.UD;
        return possible ? (int) maxMessage : -1;
    }

    void checkLength(long length) {
        if (length > maxMessage) {
            throw new IllegalArgumentException("a message of " + length + " bytes is too long for " + queuePair
                    + ", which takes " + maxMessage + (type == QueuePairType.UD ? " (one MTU)" : ""));
        }
    }

    void checkSend(boolean addressed) {
        if (addressed != (type == QueuePairType.UD)) {
            throw new IllegalArgumentException(
                    (addressed ? "only a UD send takes" : "a UD send needs") + " an address handle: " + queuePair);
        }
    }

    /** Returns the remote address. */
    long checkWrite(RemoteBuffer target, long offset, long length) {
        checkType(type != QueuePairType.UD, Operation.WRITE);
        return checkRemote(target, offset, length, Access.REMOTE_WRITE);
    }

    long checkRead(RemoteBuffer source, long offset, long length) {
        checkType(type == QueuePairType.RC, Operation.READ);
        return checkRemote(source, offset, length, Access.REMOTE_READ);
    }

    long checkAtomic(Operation operation, RemoteBuffer target, long offset, long length) {
        require(atomics, Capability.ATOMICS);
        checkType(type == QueuePairType.RC, operation);
        if (length != ATOMIC_BYTES) {
            throw new IllegalArgumentException("an atomic needs one segment of 8 bytes for its result");
        }
        long address = checkRemote(target, offset, length, Access.REMOTE_ATOMIC);
        if (address % ATOMIC_BYTES != 0) {
            throw new IllegalArgumentException(
                    "an atomic needs a remote address that is a multiple of 8, not 0x" + Long.toHexString(address));
        }
        return address;
    }

    void checkWindow(Operation operation) {
        require(windows, Capability.MEMORY_WINDOWS);
        checkType(type != QueuePairType.UD, operation);
    }

    void checkFlags(Operation operation, int flags) {
        boolean send = operation == Operation.SEND;
        if ((flags & (SendChain.IMMEDIATE | SendChain.INLINE)) != 0 && !send && operation != Operation.WRITE) {
            throw new IllegalArgumentException("a " + operation + " can have neither immediate nor inline data");
        }
        require(immediates || (flags & SendChain.IMMEDIATE) == 0, Capability.IMMEDIATE_DATA);
        if ((flags & SendChain.INVALIDATE) != 0) {
            require(remoteInvalidation, Capability.REMOTE_INVALIDATION);
            if (!send || type != QueuePairType.RC || (flags & SendChain.IMMEDIATE) != 0) {
                throw new IllegalArgumentException("only an RC send without immediate data can invalidate a key");
            }
        }
    }

    void checkInline(long length) {
        if (length > maxInline) {
            throw new IllegalArgumentException(length + " bytes are too many to send inline on " + queuePair
                    + ", which takes " + maxInline + "; raise maxInline");
        }
    }

    private void require(boolean supported, Capability capability) {
        if (!supported) {
            queuePair.context.require(capability);
        }
    }

    private void checkType(boolean allowed, Operation operation) {
        if (!allowed) {
            throw new IllegalArgumentException(operation + " is not possible on " + queuePair);
        }
    }

    private static long checkRemote(RemoteBuffer remote, long offset, long length, Access right) {
        if (!remote.allows(right)) {
            throw new IllegalArgumentException("the " + remote + " was registered without " + right);
        }
        return remote.address() + Objects.checkFromIndexSize(offset, length, remote.length());
    }
}

package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.com.Overlapped;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RdmaException.Reason;
import java.util.Set;

/** An {@code IND2MemoryRegion}. Its remote token is big-endian, and is reversed to be the key that a Linux peer uses. */
final class NdRegion implements NativeRegion {
    private static final int LOCAL_WRITE = 1; // C: ND_MR_FLAG_ALLOW_LOCAL_WRITE
    private static final int REMOTE_READ = 2; // C: ND_MR_FLAG_ALLOW_REMOTE_READ
    private static final int REMOTE_WRITE = 5; // C: ND_MR_FLAG_ALLOW_REMOTE_WRITE
    private static final int READ_SINK = 8; // C: ND_MR_FLAG_RDMA_READ_SINK

    private final Com region;
    private final Overlapped call;
    private final String subject;
    private boolean registered;
    private int localKey;
    private int remoteKey;

    private NdRegion(NdDevice device, Com region, String subject) {
        this.region = region;
        this.subject = subject;
        call = region.newCall(device.shortCalls);
    }

    static NdRegion register(NdDevice device, long address, long length, Set<Access> access) {
        String subject = length + " bytes on " + device.name;
        NdRegion made = device.create(Method.CREATE_REGION, InterfaceId.REGION, subject)
                .into(region -> new NdRegion(device, region, subject));
        try {
            made.pin(address, length, flags(access));
            return made;
        } catch (RuntimeException | Error e) {
            made.destroy();
            throw e;
        }
    }

    private static int flags(Set<Access> access) {
        int flags = (access.contains(Access.REMOTE_READ) ? REMOTE_READ : 0)
                | (access.contains(Access.REMOTE_WRITE) ? REMOTE_WRITE : 0)
                | (access.contains(Access.LOCAL_WRITE) ? LOCAL_WRITE : 0);
        return (flags & LOCAL_WRITE) != 0 ? flags | READ_SINK : flags;
    }

    private void pin(long address, long length, int flags) {
        try {
            call.run(Method.REGISTER, subject, address, length, flags);
        } catch (RdmaException e) {
            throw e.reason() == Reason.OUT_OF_RESOURCES ? new RdmaException(Reason.PIN_LIMIT, e.getMessage()) : e;
        }
        registered = true;
        localKey = region.invoke(Method.LOCAL_TOKEN);
        remoteKey = Integer.reverseBytes(region.invoke(Method.REMOTE_TOKEN));
    }

    @Override
    public int localKey() {
        return localKey;
    }

    @Override
    public int remoteKey() {
        return remoteKey;
    }

    @Override
    public long handle() {
        return region.pointer();
    }

    /** A release alone would leave the pages locked. A removal has unlocked them. */
    @Override
    public void destroy() {
        if (registered) {
            try {
                call.run(Method.DEREGISTER, subject);
            } catch (RdmaException e) {
                if (e.reason() != Reason.DEVICE_REMOVED) {
                    throw e;
                }
            }
            registered = false;
        }
        region.release();
    }
}

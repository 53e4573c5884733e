package io.verbs4j.internal.ibverbs;

import static io.verbs4j.internal.ibverbs.Constants.*;

import com.sun.jna.Pointer;
import io.verbs4j.internal.ibverbs.Layouts.AhAttr;
import io.verbs4j.internal.ibverbs.Layouts.IbvContext;
import io.verbs4j.internal.ibverbs.Layouts.IbvMr;
import io.verbs4j.internal.ibverbs.Layouts.IbvMw;
import io.verbs4j.internal.os.Errno;
import io.verbs4j.internal.os.SharedLibrary;
import io.verbs4j.internal.spi.NativeDomain;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.internal.spi.NativeQueuePair;
import io.verbs4j.internal.spi.NativeRegion;
import io.verbs4j.internal.spi.NativeSharedQueue;
import io.verbs4j.internal.spi.NativeWindow;
import io.verbs4j.internal.spi.QueuePairShape;
import io.verbs4j.model.Access;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.RdmaException;
import java.nio.ByteBuffer;
import java.util.Set;

/** An {@code ibv_pd}, and the small objects made in it. */
record IbvDomain(IbvContextDevice device, long handle) implements NativeDomain {
    private static final long SIZE_MAX = -1;

    @Override
    public NativeRegion register(long address, long length, Set<Access> access) {
        SharedLibrary library = device.calls.library;
        int flags = Codes.flags(access);
        long size = length == ADDRESS_SPACE ? SIZE_MAX : length;
        long region = library.has("ibv_reg_mr_iova2")
                ? library.callLong("ibv_reg_mr_iova2", handle, address, size, address, flags)
                : library.callLong("ibv_reg_mr", handle, address, size, flags & ~IBV_ACCESS_RELAXED_ORDERING);
        if (region == 0) {
            int errno = SharedLibrary.errno();
            String subject = length + " bytes on " + device.name;
            throw !access.contains(Access.ON_DEMAND) && (errno == Errno.ENOMEM || errno == Errno.EPERM)
                    ? new RdmaException(RdmaException.Reason.PIN_LIMIT, Errno.message("ibv_reg_mr", subject, errno))
                    : Errno.failure("ibv_reg_mr", subject, errno);
        }
        return region(region);
    }

    @Override
    public NativeRegion registerDmaBuf(int descriptor, long offset, long length, Set<Access> access) {
        long region = device.calls.library.callLong(
                "ibv_reg_dmabuf_mr", handle, offset, length, offset, descriptor, Codes.flags(access));
        if (region == 0) {
            int errno = SharedLibrary.errno();
            String subject =
                    length + " bytes at offset " + offset + " of descriptor " + descriptor + " on " + device.name;
            throw errno == Errno.EINVAL
                    ? new RdmaException(
                            RdmaException.Reason.INVALID_ARGUMENT,
                            Errno.message("ibv_reg_dmabuf_mr", subject, errno)
                                    + ". The descriptor must be a dma-buf that holds this range")
                    : Errno.failure("ibv_reg_dmabuf_mr", subject, errno);
        }
        return region(region);
    }

    private Region region(long region) {
        return new Region(this, region, Calls.intAt(region, IbvMr.LKEY), Calls.intAt(region, IbvMr.RKEY));
    }

    @Override
    public NativeQueuePair newQueuePair(QueuePairShape shape) {
        return IbvQueuePair.create(this, shape);
    }

    @Override
    public NativeSharedQueue newSharedQueue(int depth, int segments) {
        return IbvSharedQueue.create(this, depth, segments);
    }

    @Override
    public NativeObject newAddressHandle(AddressVector path) {
        ByteBuffer attr = Calls.struct(AhAttr.SIZE);
        AttributeCodec.putPath(attr, 0, path);
        return new Address(
                device, device.calls.create("ibv_create_ah", device.name + " " + path, handle, attr.array()));
    }

    @Override
    public NativeWindow newWindow() {
        long window = SharedLibrary.callAt(device.operation(IbvContext.OPS__ALLOC_MW), handle, IBV_MW_TYPE_2);
        if (window == 0) {
            throw Errno.failure("ibv_alloc_mw", device.name, SharedLibrary.errno());
        }
        return new Window(device, window);
    }

    @Override
    public void destroy() {
        device.calls.destroy("ibv_dealloc_pd", device.name, handle);
    }

    private record Region(IbvDomain domain, long handle, int localKey, int remoteKey) implements NativeRegion {
        @Override
        public void prefetch(long address, int length, boolean forWriting) {
            int errno = domain.device.extended.prefetch(domain.handle, address, length, localKey, forWriting);
            if (errno != 0) {
                throw Errno.failure("ibv_advise_mr", length + " bytes on " + domain.device.name, errno);
            }
        }

        @Override
        public void destroy() {
            domain.device.calls.destroy("ibv_dereg_mr", domain.device.name, handle);
        }
    }

    private record Address(IbvContextDevice device, long handle) implements NativeObject {
        @Override
        public void destroy() {
            device.calls.destroy("ibv_destroy_ah", device.name, handle);
        }
    }

    static final class Window implements NativeWindow {
        private final IbvContextDevice device;
        private final long handle;
        private final Pointer window;
        private volatile int key;

        Window(IbvContextDevice device, long handle) {
            this.device = device;
            this.handle = handle;
            window = new Pointer(handle);
            key = window.getInt(IbvMw.RKEY);
        }

        /**
         * Returns the key for the next bind. Only its low byte is ours to change, as in {@code ibv_inc_rkey}. The
         * provider names the window by the key in the struct, so that gets the previous one.
         */
        int nextKey() {
            window.setInt(IbvMw.RKEY, key);
            int last = key;
            key = (last & ~0xff) | ((last + 1) & 0xff);
            return key;
        }

        @Override
        public int key() {
            return key;
        }

        @Override
        public long handle() {
            return handle;
        }

        @Override
        public void destroy() {
            long result = SharedLibrary.callAt(device.operation(IbvContext.OPS__DEALLOC_MW), handle);
            Calls.checkDestroyed("ibv_dealloc_mw", device.name, (int) result);
        }
    }
}

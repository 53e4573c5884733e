package io.verbs4j;

import io.verbs4j.internal.concurrent.DeferredWork;
import io.verbs4j.internal.spi.NativeObject;
import io.verbs4j.model.AddressVector;
import io.verbs4j.model.Endpoint;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The address of a UD queue pair or a multicast group: an {@code ibv_ah}, a queue pair number and a Q_Key. It belongs to
 * its protection domain. It may be closed in flight; the device's part is freed after the last callback. Thread-safe.
 */
public final class AddressHandle extends Resource {
    private static final int CLOSED = Integer.MIN_VALUE;

    final ProtectionDomain domain;
    final long handle;
    final int peerNumber;
    final int queueKey;

    private final NativeObject address;
    private final AddressVector path;

    /** {@link #CLOSED}, plus the number of requests that hold it. */
    private final AtomicInteger state = new AtomicInteger();

    /** The last callback must not wait for the device's lock, so the event thread frees the handle. */
    private final DeferredWork.Task lastClose = new DeferredWork.Task() {
        @Override
        protected int run() {
            end(Ending.CLOSED);
            return DeferredWork.DONE;
        }
    };

    AddressHandle(ProtectionDomain domain, AddressVector path, Endpoint peer) {
        super(domain.context, Kind.ADDRESS_HANDLE);
        this.domain = domain;
        this.path = path;
        peerNumber = peer.number();
        queueKey = peer.queueKey();
        address = domain.domain.newAddressHandle(path);
        handle = address.handle();
        dependOn(domain);
    }

    /** Returns the path. */
    public AddressVector path() {
        return path;
    }

    /**
     * Returns the {@code ibv_ah} pointer, or the address key on Windows. It is valid until the close, and must not be
     * freed.
     */
    public long unsafeHandle() {
        return control(address::handle);
    }

    @Override
    public boolean isOpen() {
        return state.get() >= 0 && super.isOpen();
    }

    @Override
    public void close() {
        if (state.getAndUpdate(holds -> holds | CLOSED) == 0 || state.get() == CLOSED) {
            super.close();
        }
    }

    boolean hold() {
        for (int seen = state.get(); seen >= 0; seen = state.get()) {
            if (state.compareAndSet(seen, seen + 1)) {
                return true;
            }
        }
        return false;
    }

    void letGo() {
        if (state.decrementAndGet() == CLOSED) {
            context.deferred.schedule(lastClose);
        }
    }

    /** Only the domain's close gets here with holds left, and that has closed every queue pair by now. */
    @Override
    void release(Ending why) {
        state.getAndUpdate(holds -> holds | CLOSED);
        destroyOnce(address);
    }

    @Override
    public String toString() {
        return "address handle for queue pair " + peerNumber + " (" + path + ")";
    }
}

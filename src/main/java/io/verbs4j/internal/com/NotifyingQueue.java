package io.verbs4j.internal.com;

import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.os.WindowsEvent;
import io.verbs4j.internal.os.WindowsPort;
import io.verbs4j.internal.spi.NativeCompletionQueue;
import io.verbs4j.internal.spi.QueueWatch;
import io.verbs4j.model.RdmaException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue that is waited on through overlapped {@code Notify} calls, which WinVerbs and NetworkDirect define
 * alike. One event of the queue ends all that are pending.
 *
 * <p>A thread that sleeps here itself needs a call with an event. The watcher needs one that reports to the completion
 * port, which also outlives the thread that started it. So there are two calls of each kind, and whichever the current
 * sleeper needs is started. Any call that ends, even by being cancelled, counts as an event. The monitor guards all state.
 */
public abstract class NotifyingQueue implements NativeCompletionQueue {
    private static final int ANY = 1; // C: NOTIFY_ANY
    private static final int SOLICITED = 2; // C: NOTIFY_SOLICITED

    protected final Com queue;
    protected final String deviceName;

    /** The calls for any completion and for solicited ones, in that order. */
    final Overlapped[] throughPort;

    private final Overlapped[] throughEvent;
    private final Slot notify;
    private final long notifyAddress;
    private final WindowsEvent event;
    private @Nullable WindowsPort port;
    private boolean armedForAny;
    private boolean armedForSolicited;
    private boolean fired;
    private boolean woken;

    protected NotifyingQueue(Com queue, Slot notify, String deviceName) {
        this.queue = queue;
        this.notify = notify;
        this.deviceName = deviceName;
        notifyAddress = queue.address(notify);
        throughPort = new Overlapped[] {queue.newCall(null), queue.newCall(null)};
        event = new WindowsEvent();
        throughEvent = new Overlapped[] {queue.newCall(event), queue.newCall(event)};
    }

    @Override
    public final long handle() {
        return queue.pointer();
    }

    /** Notes the calls that have ended. */
    private void collect(Overlapped[] calls) {
        for (Overlapped call : calls) {
            if (call.isDone()) {
                fired = true;
                call.finish();
            }
        }
    }

    private void collect() {
        collect(throughEvent);
        collect(throughPort);
    }

    /** Makes sure that the event which was asked for will end one of the given calls, unless it has come already. */
    private void request(Overlapped[] calls) {
        collect();
        Overlapped call = calls[armedForAny ? 0 : 1];
        if (!fired && (armedForAny || armedForSolicited) && calls[0].isIdle() && call.isIdle()) {
            call.starting();
            long result =
                    PointerCall.call(notifyAddress, queue.pointer(), armedForAny ? ANY : SOLICITED, call.address());
            try {
                call.started((int) result, notify, deviceName);
            } catch (RdmaException e) {
                // The event thread will notice a removal, and close the queue, which ends every wait.
                if (e.reason() != RdmaException.Reason.DEVICE_REMOVED) {
                    throw e;
                }
            }
            collect();
        }
    }

    /** Tells the sleeper of an event that no pending call will report, or whose signal a new call has reset. */
    private void remind() {
        if (fired && port != null) {
            port.post(throughPort[0].address());
        } else if (fired || woken) {
            event.set();
        }
    }

    @Override
    public final synchronized void arm(boolean solicitedOnly) {
        armedForAny |= !solicitedOnly;
        armedForSolicited = true;
        request(port == null ? throughEvent : throughPort);
        remind();
    }

    @Override
    public final void await(int timeoutMillis) {
        boolean due;
        synchronized (this) {
            request(throughEvent);
            due = fired || woken;
        }
        event.await(due ? 0 : timeoutMillis);
        synchronized (this) {
            takeEvent();
            woken = false;
        }
    }

    @Override
    public final synchronized void wake() {
        woken = true;
        event.set();
    }

    @Override
    public final synchronized void takeEvent() {
        collect();
        fired = false;
        armedForAny = false;
        armedForSolicited = false;
    }

    final synchronized void watchThrough(WindowsPort watched) {
        port = watched;
        request(throughPort);
        remind();
    }

    final synchronized void stopWatching() {
        port = null;
    }

    /** Says whether the watcher has an event to take. It may ask after the queue is destroyed. */
    final synchronized boolean hasEvent() {
        if (port != null) {
            collect();
        }
        return port != null && fired;
    }

    @Override
    public final Supplier<QueueWatch> watchFactory() {
        return PortWatch.FACTORY;
    }

    @Override
    public final synchronized void destroy() {
        queue.release();
        event.close();
    }
}

package io.verbs4j.internal.networkdirect;

import io.verbs4j.internal.com.Com;
import io.verbs4j.internal.os.PointerCall;
import io.verbs4j.internal.spi.NativeWindow;

/** An {@code IND2MemoryWindow}. The provider picks its key, at each bind. */
final class NdWindow implements NativeWindow {
    private final Com window;
    private final long getToken;
    private volatile int key;
    private boolean destroyed;

    NdWindow(Com window) {
        this.window = window;
        getToken = window.address(Method.WINDOW_TOKEN);
    }

    @Override
    public int key() {
        return key;
    }

    /** Takes the key of the bind that has just been posted. The caller removes arguments on x64, so a spare one does no harm. */
    void bound() {
        key = Integer.reverseBytes((int) PointerCall.call(getToken, handle(), 0));
    }

    /** Posts an invalidation. The window may have been closed since that was staged. */
    synchronized int invalidate(long function, long queuePair, long id, int flags) {
        return destroyed
                ? NdStatus.INVALID_DEVICE_STATE
                : (int) PointerCall.call(function, queuePair, id, handle(), flags);
    }

    @Override
    public long handle() {
        return window.pointer();
    }

    @Override
    public synchronized void destroy() {
        destroyed = true;
        window.release();
    }
}

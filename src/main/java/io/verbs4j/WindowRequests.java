package io.verbs4j;

import io.verbs4j.model.Access;
import io.verbs4j.model.Operation;
import java.util.Set;

/** Stages the binding and the invalidation of memory windows. */
final class WindowRequests {
    private WindowRequests() {}

    static boolean bind(
            SendQueue queue,
            long token,
            MemoryWindow window,
            RegisteredBuffer buffer,
            long offset,
            long length,
            Set<Access> access) {
        queue.rules.checkWindow(Operation.BIND);
        window.checkBind(queue.domain, buffer, offset, length, access);
        if (!queue.begin()) {
            return false;
        }
        // The post reads the window and the region through pointers, so neither may be closed before it.
        synchronized (queue.domain.windows) {
            int details = enterBound(queue, window, buffer);
            if (details < 0) {
                return false;
            }
            try {
                window.bind(queue.owner, buffer, offset, length, access);
                queue.chain.bind(
                        queue.batchSize(),
                        queue.id(),
                        window.window,
                        buffer.region.region,
                        buffer.address + offset,
                        length,
                        access);
                tellWindowOfSuccess(queue, window);
            } catch (RuntimeException | Error e) {
                if ((details & WorkQueue.HOLDS) != 0) {
                    buffer.release();
                }
                queue.abandon();
                throw e;
            }
            queue.commit(token, Operation.BIND, details, 0);
            queue.submit();
            return true;
        }
    }

    private static void tellWindowOfSuccess(SendQueue queue, MemoryWindow window) {
        Runnable step = window.onSuccess();
        if (step != null) {
            queue.onSuccess(step);
        }
    }

    private static int enterBound(SendQueue queue, MemoryWindow window, RegisteredBuffer buffer) {
        if (!window.isOpen() || !queue.owner.isOpen()) {
            queue.abandon();
            if (queue.owner.isOpen()) {
                throw window.notOpen();
            }
            return -1;
        }
        return queue.enterBuffer(queue.slot(), buffer);
    }

    static boolean invalidate(SendQueue queue, long token, MemoryWindow window) {
        queue.rules.checkWindow(Operation.INVALIDATE);
        window.checkBound(queue.domain);
        if (!queue.begin()) {
            return false;
        }
        try {
            window.invalidated();
            tellWindowOfSuccess(queue, window);
        } catch (Error e) {
            queue.abandon();
            throw e;
        }
        queue.chain.invalidate(queue.batchSize(), queue.id(), window.window);
        return queue.commit(token, Operation.INVALIDATE, 0, 0);
    }
}

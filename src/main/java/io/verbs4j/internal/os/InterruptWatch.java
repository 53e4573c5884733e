package io.verbs4j.internal.os;

import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.spi.AbstractSelectableChannel;
import java.nio.channels.spi.AbstractSelector;
import java.util.Set;

/**
 * Runs an action when a thread is interrupted between {@link #enter} and {@link #leave}, so that a native wait can be
 * ended. It is a selector only because that is the JDK's one public, reusable hook into {@link Thread#interrupt}.
 */
public final class InterruptWatch extends AbstractSelector {
    private final Runnable action;

    public InterruptWatch(Runnable action) {
        super(null);
        this.action = action;
    }

    /** Starts watching the current thread. If it is already interrupted, the action runs at once. */
    public void enter() {
        begin();
    }

    public void leave() {
        end();
    }

    @Override
    public Selector wakeup() {
        action.run();
        return this;
    }

    @Override
    protected void implCloseSelector() {}

    @Override
    protected SelectionKey register(AbstractSelectableChannel channel, int operations, Object attachment) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Set<SelectionKey> keys() {
        return Set.of();
    }

    @Override
    public Set<SelectionKey> selectedKeys() {
        return Set.of();
    }

    @Override
    public int selectNow() {
        throw new UnsupportedOperationException();
    }

    @Override
    public int select(long timeout) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int select() {
        throw new UnsupportedOperationException();
    }
}

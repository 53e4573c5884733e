package io.verbs4j.cli.stock;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.Observer;
import io.verbs4j.model.Access;
import io.verbs4j.model.ConnectOptions;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RequestFailure;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * perftest's exchange under {@code -R}: each record is one send, on a connection of its own. The two sides take turns, so
 * one posted receive is enough even on iWARP. The queue pairs of the test then connect to the same port.
 */
final class RdmaExchange extends Exchange {
    private static final int ROOM = 64;
    private static final long RETRY_MILLIS = 50;

    /** How long the tool gets to hang up. The other end may be a verbs4j that waits too. */
    private static final Duration HANG_UP = Duration.ofSeconds(2);

    private static final CompletionHandler IGNORE = new CompletionHandler() {
        @Override
        public void onSuccess(Completion completion) {}

        @Override
        public void onFailure(Completion completion, RequestFailure failure) {}
    };

    private final ControlAddress control;
    private final @Nullable Listener listener;
    private final CompletionQueue sent;
    private final CompletionQueue received;
    private final QueuePair pair;
    private final RegisteredBuffer buffer;
    private final Connection connection;

    RdmaExchange(Device device, ControlAddress control, String tool, Observer observer, Alarm alarm)
            throws InterruptedException {
        super(control, tool);
        this.control = control;
        ProtectionDomain domain = device.newProtectionDomain();
        sent = device.newCompletionQueue(1);
        received = device.newCompletionQueue(1);
        pair = domain.queuePair(sent)
                .receiveCompletions(received)
                .sendDepth(1)
                .receiveDepth(1)
                .build();
        buffer = domain.allocate("perftest's records", 2 * ROOM, Access.LOCAL_WRITE)
                .buffer();
        expectRecord();
        listener = isServer ? device.listen(control.local(control.port())) : null;
        alarm.onRaised(this::close);
        if (listener == null) {
            connection = dial(pair);
        } else {
            observer.notice("Listening on " + ControlAddress.text(listener.localAddress()));
            ConnectionRequest request =
                    listener.nextRequest(ChronoUnit.FOREVER.getDuration()).orElseThrow();
            connection = request.accept(pair, ConnectOptions.defaults().withTimeout(timeout));
            observer.accepted(connection.remoteAddress().getAddress().getHostAddress());
        }
    }

    /** Connects a queue pair of the test. perftest's server starts to listen for those only after the last record. */
    void connect(QueuePair queuePair) throws InterruptedException {
        if (listener != null) {
            listener.accept(queuePair, timeout);
            return;
        }
        long deadline = System.nanoTime() + timeout.toNanos();
        while (true) {
            try {
                dial(queuePair);
                return;
            } catch (RdmaException e) {
                if (e.reason() != RdmaException.Reason.REFUSED || System.nanoTime() - deadline > 0) {
                    throw e;
                }
                Thread.sleep(RETRY_MILLIS);
            }
        }
    }

    private Connection dial(QueuePair queuePair) throws InterruptedException {
        ConnectOptions options = ConnectOptions.defaults().withTimeout(timeout);
        return queuePair.connect(
                new InetSocketAddress(ControlAddress.resolve(String.valueOf(control.host())), control.port()),
                control.bind() == null ? options : options.withSource(control.local(0)));
    }

    private void expectRecord() {
        pair.receives().receive(0, buffer, ROOM, ROOM);
        pair.receives().submit();
    }

    /** Says whether the last send ended in time. One that fails also fails the next receive, so its outcome is never needed. */
    private boolean awaitSent(String what) {
        return pair.sends().outstanding() == 0 || poll(sent, IGNORE, what) > 0;
    }

    @Override
    void write(byte[] record, String what) {
        if (!awaitSent(what)) {
            throw silent(0, record.length, what);
        }
        buffer.putBytes(0, record);
        pair.sends().send(0, buffer, 0, record.length);
        pair.sends().submit();
    }

    @Override
    byte[] read(int length, String what) {
        CompletionHandler check = new CompletionHandler() {
            @Override
            public void onSuccess(Completion completion) {
                if (completion.length() != length) {
                    throw garbled(what);
                }
            }

            @Override
            public void onFailure(Completion completion, RequestFailure failure) {
                throw gone(what, failure.toException());
            }
        };
        if (poll(received, check, what) <= 0) {
            throw silent(0, length, what);
        }
        byte[] record = buffer.getBytes(ROOM, length);
        expectRecord();
        return record;
    }

    private int poll(CompletionQueue completions, CompletionHandler handler, String what) {
        try {
            return completions.poll(handler, 1, timeout);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw gone(what, e);
        }
    }

    /**
     * Lets the tool hang up first. A disconnect can fail a send that has arrived but not yet completed: the tool would take
     * that for an error, and we ignore it.
     */
    void finish() throws InterruptedException {
        awaitSent("the end of the test");
        connection.awaitDisconnect(HANG_UP);
    }

    /** The queues and the buffer go with the device. */
    @Override
    public void close() {
        if (listener != null) {
            listener.close();
        }
        pair.close();
    }
}

package io.verbs4j.cli.stock;

import io.verbs4j.cli.measure.Alarm;
import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.Observer;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.concurrent.TimeUnit;

/** An exchange over TCP. Each record is written in one piece, since the tools take it with one read. */
final class SocketExchange extends Exchange {
    private final Socket socket;

    SocketExchange(ControlAddress control, String tool, Observer observer, Alarm alarm) throws IOException {
        super(control, tool);
        socket = control.open(observer);
        alarm.onRaised(this::close);
    }

    @Override
    void write(byte[] record, String what) {
        try {
            socket.getOutputStream().write(record);
        } catch (IOException e) {
            throw gone(what, e);
        }
    }

    @Override
    byte[] read(int length, String what) {
        byte[] record = new byte[length];
        long deadline = System.nanoTime() + timeout.toNanos();
        int filled = 0;
        try {
            while (filled < length) {
                socket.setSoTimeout((int) Math.max(1, TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime())));
                int count = socket.getInputStream().read(record, filled, length - filled);
                if (count < 0) {
                    throw new EOFException();
                }
                filled += count;
            }
            return record;
        } catch (SocketTimeoutException e) {
            throw silent(filled, length, what);
        } catch (IOException e) {
            throw gone(what, e);
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            // Nothing more will be sent or read, so a failed close loses nothing.
        }
    }
}

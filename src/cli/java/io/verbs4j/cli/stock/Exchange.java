package io.verbs4j.cli.stock;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Seconds;
import io.verbs4j.cli.measure.ControlAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The control side of a stock tool: records of fixed sizes. In every exchange the client writes first. A whole record
 * must arrive within the timeout.
 */
abstract class Exchange implements AutoCloseable {
    private static final byte[] DONE = "done\0".getBytes(StandardCharsets.US_ASCII);

    final boolean isServer;
    final Duration timeout;

    private final String tool;

    Exchange(ControlAddress control, String tool) {
        this.tool = tool;
        isServer = control.isServer();
        timeout = control.timeout();
    }

    /** Trades a record for one of the same size. */
    byte[] trade(byte[] own, String what) {
        if (isServer) {
            byte[] theirs = read(own.length, what);
            write(own, what);
            return theirs;
        }
        write(own, what);
        return read(own.length, what);
    }

    abstract void write(byte[] record, String what);

    abstract byte[] read(int length, String what);

    CommandFailure silent(int received, int length, String what) {
        return new CommandFailure("the peer sent " + received + " of the " + length + " bytes of " + what + " within "
                + Seconds.format(timeout) + "; check that it is " + tool
                + " with the same options, or raise --timeout for a long run");
    }

    CommandFailure gone(String what, Exception cause) {
        return new CommandFailure(
                "the peer went away before " + what + "; check that it is " + tool + " with the same options", cause);
    }

    /** Returns the fields of a text record. */
    Matcher parse(byte[] record, Pattern form, String what) {
        Matcher fields = form.matcher(new String(record, StandardCharsets.ISO_8859_1));
        if (!fields.matches()) {
            throw garbled(what);
        }
        return fields;
    }

    CommandFailure garbled(String what) {
        return new CommandFailure("what the peer sent as " + what + " is not what " + tool + " sends");
    }

    void writeDone() {
        write(DONE, "the end of the handshake");
    }

    void readDone() {
        if (!Arrays.equals(read(DONE.length, "the end of the handshake"), DONE)) {
            throw garbled("the end of the handshake");
        }
    }

    @Override
    public abstract void close();
}

package io.verbs4j.cli.measure;

import java.util.Locale;
import java.util.stream.Stream;

/** What a test moves: a stream of one operation, or one request at a time, whose latency it measures. */
public enum Traffic {
    PINGPONG,
    WRITE,
    READ,
    SEND,
    ATOMIC,
    WRITE_LATENCY,
    READ_LATENCY,
    ATOMIC_LATENCY;

    /** Returns the test of an operation's name, or throws {@link IllegalArgumentException}. */
    public static Traffic of(String operation, boolean latency) {
        return Stream.of(values())
                .filter(each -> each.isLatency() == latency
                        && each.operation().toString().equalsIgnoreCase(operation))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "--op must be atomic, write, read or send, not \"" + operation + "\""));
    }

    /** Returns the stream that has the same operation. */
    public Traffic operation() {
        return switch (this) {
            case PINGPONG, SEND -> SEND;
            case WRITE_LATENCY, WRITE -> WRITE;
            case READ_LATENCY, READ -> READ;
            case ATOMIC_LATENCY, ATOMIC -> ATOMIC;
        };
    }

    public boolean isLatency() {
        return this != operation();
    }

    /** Says whether each message is answered by one of the peer's. The latency is then half a round trip. */
    public boolean isAnswered() {
        return this == PINGPONG || this == WRITE_LATENCY;
    }

    /** Says whether the bytes flow towards the end that posts. */
    public boolean fetches() {
        return operation() == READ || operation() == ATOMIC;
    }

    /** Says whether requests name the peer's memory. */
    boolean isOneSided() {
        return operation() != SEND;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}

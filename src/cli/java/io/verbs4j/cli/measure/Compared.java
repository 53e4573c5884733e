package io.verbs4j.cli.measure;

/** How many messages, and bytes in them, were compared with what was sent and found equal. */
public record Compared(long messages, long bytes) {
    public static final Compared NOTHING = new Compared(0, 0);

    public Compared {
        Settings.within("a count of compared messages", messages, 0, Long.MAX_VALUE / 2);
        Settings.within("a count of compared bytes", bytes, 0, Long.MAX_VALUE / 2);
    }

    public Compared plus(Compared other) {
        return new Compared(messages + other.messages, bytes + other.bytes);
    }

    /** Says whether these are all the bytes of so many messages of one size. */
    boolean covers(long moved, int size) {
        return moved > 0 && messages == moved && bytes == moved * size;
    }
}

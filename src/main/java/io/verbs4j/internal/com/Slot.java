package io.verbs4j.internal.com;

/** A method of a COM interface. Its {@code toString} names it for messages. */
public interface Slot {
    /** Returns the method's index in the vtable. */
    int slot();
}

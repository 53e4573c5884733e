package io.verbs4j.cli.measure;

import com.google.gson.JsonObject;

/** The figures for one message size. */
public sealed interface Result permits LatencyResult, BandwidthResult {
    ChosenPort chosenPort();

    int bytes();

    long iterations();

    /** Returns how many requests shared one completion. */
    int moderation();

    /** Returns what the receiving ends compared. */
    Compared compared();

    /** Says whether every byte was compared. A byte that is wrong fails the run, and gives no result. */
    boolean verified();

    /** Returns the line of {@code --json}: a flat object. */
    JsonObject toJson();
}

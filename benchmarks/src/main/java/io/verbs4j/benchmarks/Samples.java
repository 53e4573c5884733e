package io.verbs4j.benchmarks;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Repeated measurements of one thing. */
final class Samples {
    private final List<Double> values = new ArrayList<>();

    void add(double value) {
        values.add(value);
        Collections.sort(values);
    }

    double median() {
        return (values.get((values.size() - 1) / 2) + values.get(values.size() / 2)) / 2;
    }

    double lowest() {
        return values.get(0);
    }

    double highest() {
        return values.get(values.size() - 1);
    }

    JsonObject toJson() {
        JsonObject json = new JsonObject();
        json.addProperty("median", rounded(median()));
        json.addProperty("min", rounded(lowest()));
        json.addProperty("max", rounded(highest()));
        return json;
    }

    static double rounded(double value) {
        return Math.round(value * 1000) / 1000.0;
    }

    @Override
    public String toString() {
        String number = median() >= 1000 ? "%.0f" : median() >= 10 ? "%.1f" : "%.3f";
        return (number + " (" + number + " to " + number + ")").formatted(median(), lowest(), highest());
    }
}

package io.verbs4j.model;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A set of queue pair attributes with their values: {@code ibv_qp_attr} and its mask in one. Immutable. */
public final class QueuePairAttributes {
    private static final QueuePairAttributes EMPTY = new QueuePairAttributes(Map.of());

    private final Map<QueuePairAttribute<?>, Object> values;

    private QueuePairAttributes(Map<QueuePairAttribute<?>, Object> values) {
        this.values = values;
    }

    /** Returns the set without attributes. */
    public static QueuePairAttributes empty() {
        return EMPTY;
    }

    /** Returns the set that holds only a state to move to. */
    public static QueuePairAttributes of(QueuePairState state) {
        return EMPTY.with(QueuePairAttribute.STATE, state);
    }

    /**
     * Returns a copy with one attribute set.
     *
     * @throws IllegalArgumentException if the value is out of the attribute's range
     */
    public <T> QueuePairAttributes with(QueuePairAttribute<T> attribute, T value) {
        Map<QueuePairAttribute<?>, Object> copy = new LinkedHashMap<>(values);
        copy.put(attribute, attribute.checked(value));
        return new QueuePairAttributes(copy);
    }

    /** Returns a copy with every attribute of another set, whose values win. */
    public QueuePairAttributes withAll(QueuePairAttributes other) {
        Map<QueuePairAttribute<?>, Object> copy = new LinkedHashMap<>(values);
        copy.putAll(other.values);
        return new QueuePairAttributes(copy);
    }

    /** Returns a copy that lacks one attribute. */
    public QueuePairAttributes without(QueuePairAttribute<?> attribute) {
        Map<QueuePairAttribute<?>, Object> copy = new LinkedHashMap<>(values);
        copy.remove(attribute);
        return new QueuePairAttributes(copy);
    }

    /** Returns an attribute's value, if it is set. */
    @SuppressWarnings("unchecked") // with() stores only a T under a QueuePairAttribute<T>
    public <T> Optional<T> get(QueuePairAttribute<T> attribute) {
        return Optional.ofNullable((T) values.get(attribute));
    }

    /** Returns the attributes that are set. */
    public Set<QueuePairAttribute<?>> attributes() {
        return Collections.unmodifiableSet(values.keySet());
    }

    @Override
    @SuppressWarnings("exports") // see module-info
    public boolean equals(@Nullable Object other) {
        return other instanceof QueuePairAttributes that && values.equals(that.values);
    }

    @Override
    public int hashCode() {
        return values.hashCode();
    }

    @Override
    public String toString() {
        return values.toString();
    }
}

/**
 * Immutable values, enums and exceptions. Later releases may add enum constants, and methods to the interfaces here,
 * which only the library implements.
 */
@NullMarked
package io.verbs4j.model;

import org.jspecify.annotations.NullMarked;

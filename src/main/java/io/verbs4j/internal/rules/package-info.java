/** Checks and attributes that need no live object. */
@NullMarked
package io.verbs4j.internal.rules;

import org.jspecify.annotations.NullMarked;

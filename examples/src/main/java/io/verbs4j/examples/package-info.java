/** Short programs. Run them with {@code VERBS4J_DEVICE=soft0} where there is no NIC. */
@NullMarked
package io.verbs4j.examples;

import org.jspecify.annotations.NullMarked;

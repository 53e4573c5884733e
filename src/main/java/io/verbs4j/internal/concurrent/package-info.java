/** How threads wait for a device and for each other. */
@NullMarked
package io.verbs4j.internal.concurrent;

import org.jspecify.annotations.NullMarked;

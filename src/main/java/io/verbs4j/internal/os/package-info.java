/** The operating system: pages, library loading, calls through pointers and waits. */
@NullMarked
package io.verbs4j.internal.os;

import org.jspecify.annotations.NullMarked;

/** What the Windows back ends share: COM-style objects, overlapped calls, and the waits and listeners built on them. */
@NullMarked
package io.verbs4j.internal.com;

import org.jspecify.annotations.NullMarked;

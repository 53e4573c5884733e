/** Checks a device by moving data through it. */
@NullMarked
package io.verbs4j.cli.selftest;

import org.jspecify.annotations.NullMarked;

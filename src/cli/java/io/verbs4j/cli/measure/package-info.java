/** The latency and bandwidth tests: their traffic, and the protocol between their two ends. */
@NullMarked
package io.verbs4j.cli.measure;

import org.jspecify.annotations.NullMarked;

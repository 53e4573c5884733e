/** What the commands share: options, output, failures and child processes. */
@NullMarked
package io.verbs4j.cli.common;

import org.jspecify.annotations.NullMarked;

/** The commands and their options. */
@NullMarked
package io.verbs4j.cli.command;

import org.jspecify.annotations.NullMarked;

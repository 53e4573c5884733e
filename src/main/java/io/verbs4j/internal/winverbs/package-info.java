/** The back end for Windows x64, over {@code winverbs.dll}. */
@NullMarked
package io.verbs4j.internal.winverbs;

import org.jspecify.annotations.NullMarked;

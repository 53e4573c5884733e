/**
 * What a back end provides. It carries operations, never a native struct or constant. Unless a method says otherwise,
 * the core calls it under the device's lock, with checked arguments, and never after destroy.
 */
@NullMarked
package io.verbs4j.internal.spi;

import org.jspecify.annotations.NullMarked;

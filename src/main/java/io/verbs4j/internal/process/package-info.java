/** What concerns the whole process: publishing the ledger. */
@NullMarked
package io.verbs4j.internal.process;

import org.jspecify.annotations.NullMarked;

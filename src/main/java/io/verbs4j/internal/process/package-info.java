/** What concerns the whole process: the release at exit, and publishing the ledger. */
@NullMarked
package io.verbs4j.internal.process;

import org.jspecify.annotations.NullMarked;

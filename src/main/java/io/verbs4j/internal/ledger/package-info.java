/** Who pinned what, the budget, the wording of reports, and Flight Recorder's events. */
@NullMarked
package io.verbs4j.internal.ledger;

import org.jspecify.annotations.NullMarked;

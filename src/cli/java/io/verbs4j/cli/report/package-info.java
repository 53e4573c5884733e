/** Results as a web page and as CSV. */
@NullMarked
package io.verbs4j.cli.report;

import org.jspecify.annotations.NullMarked;

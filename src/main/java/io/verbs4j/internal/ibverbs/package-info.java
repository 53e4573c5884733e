/** The libibverbs and librdmacm back end, which also drives the software device. */
@NullMarked
package io.verbs4j.internal.ibverbs;

import org.jspecify.annotations.NullMarked;

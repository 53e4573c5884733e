/** What an InfiniBand subnet's administrator knows: its manager, its nodes, and the paths between them. */
@NullMarked
package io.verbs4j.fabric;

import org.jspecify.annotations.NullMarked;

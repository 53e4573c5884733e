/** The Netty channels beside Netty's epoll transport. */
@NullMarked
package io.verbs4j.benchmarks.tcp;

import org.jspecify.annotations.NullMarked;

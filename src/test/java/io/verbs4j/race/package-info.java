/** Races between threads, as jcstress tests. {@code .ci/races} runs them. */
package io.verbs4j.race;

/** Checks against earlier releases. They need those builds, so {@code .ci/compatible} runs them and Maven does not. */
package io.verbs4j.compatible;

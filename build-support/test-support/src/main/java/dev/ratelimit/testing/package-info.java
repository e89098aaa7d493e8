/** Real Redis processes, a faulty network and a manual clock, for tests and benchmarks. All on loopback. */
@NullMarked
package dev.ratelimit.testing;

import org.jspecify.annotations.NullMarked;

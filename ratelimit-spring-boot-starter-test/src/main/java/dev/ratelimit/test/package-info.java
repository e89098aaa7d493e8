/** Help for an application's tests of its limits. Begin with {@link dev.ratelimit.test.AutoConfigureRateLimit}. */
@NullMarked
package dev.ratelimit.test;

import org.jspecify.annotations.NullMarked;

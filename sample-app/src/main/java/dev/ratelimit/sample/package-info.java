/** A small bookshop API. Its limits are in {@code application.yml} and on the annotated methods. */
@NullMarked
package dev.ratelimit.sample;

import org.jspecify.annotations.NullMarked;

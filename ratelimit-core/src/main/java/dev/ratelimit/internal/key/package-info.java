/** What a bucket is counted by, and the digest that stands for it everywhere else. */
@NullMarked
package dev.ratelimit.internal.key;

import org.jspecify.annotations.NullMarked;

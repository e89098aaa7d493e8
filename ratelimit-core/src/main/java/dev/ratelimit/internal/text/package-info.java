/** Values as people type them: names, periods and settings, and what to say when one is wrong. */
@NullMarked
package dev.ratelimit.internal.text;

import org.jspecify.annotations.NullMarked;

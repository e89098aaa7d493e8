/** Reads the properties and wires the beans. Not API, except that tests may import the auto-configuration by name. */
@NullMarked
package dev.ratelimit.autoconfigure;

import org.jspecify.annotations.NullMarked;

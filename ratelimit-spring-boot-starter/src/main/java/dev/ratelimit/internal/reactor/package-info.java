/** Limited work for Reactor's subscribers, in any kind of application. Loaded only where Reactor is. */
@NullMarked
package dev.ratelimit.internal.reactor;

import org.jspecify.annotations.NullMarked;

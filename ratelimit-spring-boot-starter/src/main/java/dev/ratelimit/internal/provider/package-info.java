/** What the interceptor and the exchange filter share: how a call to a provider gets its turn, and what the answer says. */
@NullMarked
package dev.ratelimit.internal.provider;

import org.jspecify.annotations.NullMarked;

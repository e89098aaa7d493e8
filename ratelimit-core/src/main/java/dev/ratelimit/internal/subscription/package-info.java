/** Plans and own limits from the application's {@code SubscriptionLookup}, cached. */
@NullMarked
package dev.ratelimit.internal.subscription;

import org.jspecify.annotations.NullMarked;

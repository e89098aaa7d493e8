package dev.ratelimit.internal.caller;

import dev.ratelimit.Client;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Plan;
import org.jspecify.annotations.Nullable;

/**
 * Who is calling.
 *
 * @param key what {@code client} stands for
 * @param presented what an operator's ban is held against: their id, even if it is unlisted and counts by address
 * @param client null for a caller who counts by address
 * @param customer null unless the application has a record of them
 * @param certainty of their plan
 * @param vouched whether their id is one that they cannot have invented
 */
public record Caller(
        Key key,
        Plan plan,
        Key presented,
        @Nullable Client client,
        Customers.@Nullable Customer customer,
        Customers.Certainty certainty,
        boolean vouched,
        CallSource.Credentials credentials) {}

package dev.ratelimit.internal.caller;

import dev.ratelimit.Client;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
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
 * @param account the same caller with their account's key and plan; null if they are in none
 */
public record Caller(
        Key key,
        Plan plan,
        Key presented,
        @Nullable Client client,
        Customers.@Nullable Customer customer,
        Customers.Certainty certainty,
        boolean vouched,
        CallSource.Credentials credentials,
        @Nullable Caller account) {

    /** A client in no account is an account of one. */
    public Caller asAccount() {
        return account != null ? account : this;
    }

    /** Whose plan and limits the rule goes by. */
    public Caller under(Rule rule) {
        return account != null && rule.reads(KeyPart.Source.ACCOUNT) ? account : this;
    }

    /** Of their own key and their account's, the one that operators have banned for longer. */
    public Key bannable(Policy policy) {
        return account != null && banEnd(policy, account.key) > banEnd(policy, presented) ? account.key : presented;
    }

    Caller in(Caller shared) {
        return new Caller(key, plan, presented, client, customer, certainty, vouched, credentials, shared);
    }

    private static long banEnd(Policy policy, Key key) {
        Policy.Ban ban = policy.bans().get(key.digest());
        return ban == null ? 0 : ban.untilMillis();
    }
}

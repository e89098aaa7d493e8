package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What is set under {@code ratelimit.client}.
 *
 * @param key where a caller's id is read from
 * @param members plan names by the digest of the member's id, so that no API key is kept
 * @param onlyListed whether an id that is not a member, assigned or a customer's counts by address
 * @param exemptPlans their ids
 */
public record ClientOptions(
        KeyPart key,
        @Nullable NameSource planFrom,
        @Nullable NameSource accountFrom,
        Map<Digest, String> members,
        boolean onlyListed,
        boolean hasResolver,
        String defaultPlan,
        String anonymousPlan,
        Set<String> exemptPlans,
        int ipv6Prefix) {

    /** Where the name of a caller's plan or account is read. For an authority, {@code name} is its prefix. */
    public record NameSource(Kind kind, String name) {

        public enum Kind {
            CLAIM,
            AUTHORITY,
            HEADER
        }
    }

    public ClientOptions with(boolean only, boolean resolver) {
        return new ClientOptions(
                key,
                planFrom,
                accountFrom,
                members,
                only,
                resolver,
                defaultPlan,
                anonymousPlan,
                exemptPlans,
                ipv6Prefix);
    }

    /** The key of a client's id. Unlike a login name under {@code param:}, an id keeps its case. */
    public static Key idKey(KeyPart clientKey, String id, int ipv6Prefix) {
        Key key = clientKey.source() == KeyPart.Source.PARAM ? null : Keys.of(clientKey, id, ipv6Prefix);
        return key != null ? key : Key.of(KeyValue.id(id));
    }
}

package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.fleet.Refusal;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A caller together with what one of their refused calls revealed, which an operator cannot type: the plan and the
 * account that it offered, and where it came from.
 *
 * @param counted the key of that call, where it is the one to be made again
 */
record Recalled(
        Target target,
        Credentials credentials,
        @Nullable Address address,
        @Nullable Key counted) implements CallSource {

    /** What their last refused call said of them. A ban can refuse one before anything has been read from it. */
    static Refusal.@Nullable Sender last(Target target, List<Refusal> refusals) {
        return refusals.stream()
                .filter(it ->
                        !(it.cause().plan() + it.sender().plans() + it.sender().account()).isEmpty())
                .map(Refusal::sender)
                .filter(sender -> target.digest().handle().equals(target.isAccount() ? sender.account() : sender.id()))
                .findFirst()
                .orElse(null);
    }

    static CallSource of(Target target, Refusal.@Nullable Sender last) {
        return last == null
                ? target
                : new Recalled(target, credentials(target.credentials().id(), last, true), target.address(), null);
    }

    /** The refused call itself. */
    static Recalled call(Target target, Digest counted, Refusal.Sender sender, Callers callers) {
        Address address =
                Target.ofAddress(sender.address(), callers).map(Target::address).orElse(null);
        return new Recalled(
                target,
                credentials(named(sender.id()), sender, sender.vouched()),
                address,
                new Key(counted, List.of()));
    }

    private static Credentials credentials(@Nullable Key id, Refusal.Sender sender, boolean vouched) {
        List<String> plans =
                sender.plans().isEmpty() ? List.of() : List.of(sender.plans().split(","));
        return new Credentials(id, plans, vouched, named(sender.account()));
    }

    private static @Nullable Key named(String handle) {
        Digest digest = Digest.ofHandle(handle);
        return digest == null ? null : new Key(digest, List.of());
    }

    @Override
    public @Nullable String read(KeyPart part, Rule rule) {
        return target.read(part, rule);
    }

    /** Whom a caller counts as can have changed since, as when their id has been put on a list. */
    @Override
    public Key key(Rule rule, Supplier<Key> ofParts) {
        if (counted == null) {
            return target.key(rule, ofParts);
        }
        return rule.key().equals(List.of(KeyPart.CLIENT)) || rule.key().equals(List.of(KeyPart.ACCOUNT))
                ? ofParts.get()
                : counted;
    }
}

package dev.ratelimit.internal.caller;

import dev.ratelimit.Client;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A client whom code names under one rule. The id stands for the rule's key. For a composite key it is the parts in the
 * key's order, as in {@code ann + 203.0.113.7}.
 */
public final class NamedClient implements CallSource {

    private static final String SEPARATOR = " + ";

    private final Callers callers;
    private final Client client;
    private final Rule rule;
    private final List<String> parts;

    public NamedClient(Callers callers, Client client, Rule rule) {
        this.callers = callers;
        this.client = client;
        this.rule = rule;
        parts = rule.key().size() == 1
                ? List.of(client.id())
                : List.of(client.id().split(Pattern.quote(SEPARATOR), -1));
    }

    /** This client, if it is sure to address the bucket that requests and annotated methods use. */
    public NamedClient reachingRequests() {
        if (!hasEveryPart() && (rule.hasPath() || !rule.programmatic())) {
            throw new IllegalArgumentException("Rule '" + rule.name()
                    + "' counts by a composite key. Give the client's id as its parts: \""
                    + rule.key().stream().map(part -> "<" + part + ">").collect(Collectors.joining(SEPARATOR)) + "\".");
        }
        return this;
    }

    @Override
    public Credentials credentials() {
        KeyPart first = rule.key().get(0);
        // Code names a client in the account's place too.
        int own = hasEveryPart()
                ? rule.key().indexOf(rule.reads(KeyPart.Source.CLIENT) ? KeyPart.CLIENT : KeyPart.ACCOUNT)
                : -1;
        Key id = first.isAddress() && rule.key().size() == 1
                ? callers.key(first, client.id())
                : callers.idKey(own < 0 ? client.id() : parts.get(own));
        return callers.credentials(id, client);
    }

    @Override
    public @Nullable Address address() {
        return null;
    }

    @Override
    public String read(KeyPart part, Rule same) {
        return parts.get(rule.key().indexOf(part));
    }

    @Override
    public Key key(Rule same, Supplier<Key> ofParts) {
        return hasEveryPart() ? ofParts.get() : Objects.requireNonNull(callers.idKey(client.id()));
    }

    private boolean hasEveryPart() {
        return parts.size() == rule.key().size();
    }
}

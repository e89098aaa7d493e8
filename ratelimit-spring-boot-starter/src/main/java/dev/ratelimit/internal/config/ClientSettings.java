package dev.ratelimit.internal.config;

import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.caller.ClientOptions.NameSource;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.KeyPart.Source;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.KeyParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Who callers are.
 *
 * @param unverifiedIds whether callers choose their own id and nothing was said about unlisted ones
 */
public record ClientSettings(ClientOptions clients, Setting key, boolean unverifiedIds, Duration lookupCache) {

    private static final Pattern NAME_SOURCE = Pattern.compile("(\\w+)\\s*:\\s*([^\\s\"',]+)");

    private static final Set<Source> ONLY_FOR_RULES = Set.of(Source.CLIENT, Source.ACCOUNT, Source.GLOBAL, Source.PATH);

    private enum Unlisted {
        CLIENT,
        ANONYMOUS
    }

    /** The options where the application has these beans. A lookup vouches for the ids it finds, a resolver for all it names. */
    public ClientOptions clients(boolean lookup, boolean resolver) {
        return clients.with(
                unverifiedIds ? !resolver && (lookup || clients.onlyListed()) : clients.onlyListed(), resolver);
    }

    static ClientSettings read(PropertyTree properties, RuleSet plans, Networks trustedProxies) {
        Setting keySetting = properties.get("client.key", "principal");
        KeyPart key = key(keySetting);
        String defaultPlan =
                plans.plan(properties.get("client.default-plan", "free")).name();
        int ipv6Prefix = (int) properties.get("client.ipv6-prefix", "64").number(1, 128);
        boolean chosenByCaller = key.source() == Source.HEADER || key.source() == Source.PARAM;
        Map<Digest, String> members = members(properties, plans, id -> ClientOptions.idKey(key, id, ipv6Prefix));
        Setting unlisted =
                properties.get("client.unlisted", chosenByCaller && !members.isEmpty() ? "anonymous" : "client");
        ClientOptions clients = new ClientOptions(
                key,
                nameSource(properties.get("client.plan-from"), trustedProxies),
                nameSource(properties.get("client.account-from"), trustedProxies),
                members,
                unlisted.choice(Unlisted.class) == Unlisted.ANONYMOUS,
                false,
                defaultPlan,
                plans.plan(properties.get("client.anonymous-plan", defaultPlan)).name(),
                Set.copyOf(planIds(properties.get("exempt-plans", ""), plans)),
                ipv6Prefix);
        return new ClientSettings(
                clients,
                keySetting,
                chosenByCaller && unlisted.layer() == Setting.Layer.DEFAULT,
                properties
                        .get("client.lookup-cache", "1min")
                        .positive(
                                Duration.ofDays(1),
                                "Give a time above zero. To apply a change at once, call RateLimiter.refresh."));
    }

    static List<String> planIds(Setting list, RuleSet plans) {
        return list.items().stream()
                .map(name -> plans.plan(new Setting(list.where(), list.layer(), name))
                        .id())
                .toList();
    }

    private static KeyPart key(Setting setting) {
        List<KeyPart> parts = KeyParser.parse(setting);
        if (parts.size() > 1 || ONLY_FOR_RULES.contains(parts.get(0).source())) {
            throw setting.invalid(
                    "Use one of: principal, ip, subnet:N, header:NAME, param:NAME, claim:NAME, bean:NAME. A rule's own key can be more.");
        }
        return parts.get(0);
    }

    private static @Nullable NameSource nameSource(Optional<Setting> given, Networks trustedProxies) {
        return given.map(setting -> nameSource(setting, trustedProxies)).orElse(null);
    }

    private static NameSource nameSource(Setting setting, Networks trustedProxies) {
        Matcher parts = NAME_SOURCE.matcher(setting.text());
        if (!parts.matches()) {
            throw setting.invalid("Use claim:NAME, authority:PREFIX or header:NAME.");
        }
        NameSource.Kind kind = setting.choice(parts.group(1), NameSource.Kind.class);
        if (kind == NameSource.Kind.HEADER && trustedProxies.isEmpty()) {
            throw setting.invalid(
                    "A header is believed only from a trusted proxy. Set ratelimit.client.trusted-proxies.");
        }
        return new NameSource(kind, parts.group(2));
    }

    private static Map<Digest, String> members(PropertyTree properties, RuleSet plans, Function<String, Key> keys) {
        Map<Digest, String> members = new HashMap<>();
        for (String name : properties.names("client.members")) {
            List<String> ids = properties.ids("client.members." + name);
            // Written the other way round, the name is an API key, which no message may show.
            String shown = ids.size() == 1 && plans.plan(ids.get(0)) != null
                    ? KeyValue.id(name).toString()
                    : name;
            Setting where =
                    new Setting("A plan's name under ratelimit.client.members", Setting.Layer.PROPERTIES, shown);
            for (String id : ids) {
                String plan = Objects.requireNonNullElseGet(plans.plan(name), () -> plans.plan(where))
                        .name();
                if (id.matches("(?s).*\\s#.*")) {
                    throw new InvalidSettingException(
                            "ratelimit.client.members." + plan + " has an id with a comment after it.",
                            "A comment needs a line of its own.");
                }
                String other = members.put(keys.apply(id).digest(), plan);
                if (other != null && !other.equals(plan)) {
                    throw new InvalidSettingException(
                            "ratelimit.client.members lists " + KeyValue.id(id) + " under both " + other + " and "
                                    + plan + ".",
                            "Keep it under one.");
                }
            }
        }
        return members;
    }
}

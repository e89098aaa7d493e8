package dev.ratelimit.internal.config;

import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.source.ConfigurationPropertyCaching;
import org.springframework.core.env.Environment;

/** Everything under {@code ratelimit}, checked. */
public record Settings(
        boolean enabled,
        RuleSettings rules,
        ClientSettings client,
        AddressSettings addresses,
        StoreSettings store,
        FleetSettings fleet,
        ResponseSettings response,
        OverloadSettings overload,
        @Nullable String operatorRole,
        boolean openApi) {

    private static final Logger LOG = LoggerFactory.getLogger(Settings.class);

    public static Settings read(Environment environment) {
        // First, since they may explain an error that follows.
        StraySettings.in(environment).forEach(LOG::warn);
        PropertyTree properties = new PropertyTree(environment);
        ConfigurationPropertyCaching.CacheOverride frozen = properties.freeze();
        try (frozen) {
            return read(properties, environment.getProperty("spring.application.name", "application"));
        }
    }

    static Settings read(PropertyTree properties, String application) {
        RuleSettings rules = RuleSettings.read(properties);
        RuleSet plans = rules.compiler().compile(rules.plans(), List.of());
        AddressSettings addresses = AddressSettings.read(properties);
        Settings settings = new Settings(
                properties.get("enabled", "true").flag(),
                rules,
                ClientSettings.read(properties, plans, addresses.trustedProxies()),
                addresses,
                StoreSettings.read(properties, application),
                FleetSettings.read(properties),
                ResponseSettings.read(properties),
                OverloadSettings.read(properties, plans),
                role(properties.get("operator-role", "OPERATOR")),
                properties.get("openapi.enabled", "true").flag());
        properties.refuseUnread();
        return settings;
    }

    private static @Nullable String role(Setting setting) {
        String role = setting.matching(
                "[^\\s,]+", "Name one role or authority, or write none to leave the check to the application.");
        return role.equalsIgnoreCase("none") ? null : role;
    }

    /**
     * What an instance tells the others, and how it shares a limit with them while the store is away.
     *
     * @param fallbackShare empty for {@code auto}, which is one over the number of instances, or 1 while that is unknown
     */
    public record FleetSettings(boolean enabled, Optional<BigDecimal> fallbackShare) {

        static FleetSettings read(PropertyTree properties) {
            boolean enabled = properties.get("fleet.enabled", "true").flag();
            Setting share = properties.get("fallback-share", "auto");
            boolean auto = share.text().equalsIgnoreCase("auto");
            return new FleetSettings(enabled, auto ? Optional.empty() : Optional.of(share.share()));
        }

        /** Refuses a rule that cannot be enforced on Redis without knowing the number of instances. */
        public void check(Rule rule) {
            if (!enabled && rule.tolerance().signum() > 0) {
                throw new InvalidSettingException(
                        "Rule '" + rule.name() + "' has a tolerance, which needs the number of instances.",
                        "Remove ratelimit.fleet.enabled=false, or the tolerance.");
            }
        }
    }

    /**
     * What responses say.
     *
     * @param usagePath null unless callers can ask for their usage
     */
    public record ResponseSettings(
            Set<Style> headers, long jitterMillis, @Nullable Setting usagePath) {

        private static final int LONGEST_PATH = 200;

        /** The families of limit headers. */
        public enum Style {
            X_RATELIMIT,
            IETF_DRAFT_11,
            IETF_DRAFT_12,
            NONE
        }

        static ResponseSettings read(PropertyTree properties) {
            Setting setting = properties.get("response.headers", "x-ratelimit");
            Set<Style> headers = EnumSet.noneOf(Style.class);
            setting.someItems().forEach(item -> headers.add(setting.choice(item, Style.class)));
            if (headers.contains(Style.NONE) && headers.size() > 1) {
                throw setting.invalid("'none' stands alone.");
            }
            if (headers.containsAll(Set.of(Style.IETF_DRAFT_11, Style.IETF_DRAFT_12))) {
                throw setting.invalid("The two drafts use the same header names. Choose one.");
            }
            return new ResponseSettings(
                    headers,
                    properties.get("response.retry-jitter", "0s").millis(Duration.ofHours(1)),
                    properties
                            .get("usage-path")
                            .map(ResponseSettings::plainPath)
                            .orElse(null));
        }

        private static Setting plainPath(Setting setting) {
            if (setting.text().length() > LONGEST_PATH || !setting.text().matches("(/\\.?[\\w~-][\\w.~-]*)+")) {
                throw setting.invalid("Give one path with no wildcard or variable, such as /api/rate_limit.");
            }
            return setting;
        }
    }

    /** Whom to believe about a caller's address, and the lists that it may be on. */
    public record AddressSettings(String header, Networks trustedProxies, Networks exempt, Networks blocked) {

        static AddressSettings read(PropertyTree properties) {
            return new AddressSettings(
                    properties
                            .get("client.address-header", "X-Forwarded-For")
                            .matching(
                                    "[\\w-]+",
                                    "Give the name of one header, such as X-Forwarded-For, Forwarded or X-Real-IP."),
                    networks(properties.get("client.trusted-proxies", "")),
                    networks(properties.get("exempt", "")),
                    networks(properties.get("block", "")));
        }

        private static Networks networks(Setting setting) {
            return new Networks(setting.items().stream()
                    .map(item -> Optional.ofNullable(Networks.Block.parse(item))
                            .orElseThrow(() -> setting.invalid(
                                    item, "Use addresses or CIDR blocks, such as 10.0.0.0/8 or 2001:db8::/32.")))
                    .toList());
        }
    }
}

package dev.ratelimit.internal.config;

import dev.ratelimit.internal.text.Setting;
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
        AddressSettings addresses = AddressSettings.read(properties);
        Settings settings = new Settings(
                properties.get("enabled", "true").flag(),
                rules,
                ClientSettings.read(properties, rules.onlyPlans(), addresses.trustedProxies()),
                addresses,
                StoreSettings.read(properties, application),
                FleetSettings.read(properties),
                ResponseSettings.read(properties),
                role(properties.get("operator-role", "OPERATOR")),
                properties.get("openapi.enabled", "true").flag());
        properties.refuseUnread();
        return settings;
    }

    private static @Nullable String role(Setting setting) {
        if (!setting.text().matches("[^\\s,]+")) {
            throw setting.invalid("Name one role or authority, or write none to leave the check to the application.");
        }
        return setting.text().equalsIgnoreCase("none") ? null : setting.text();
    }
}

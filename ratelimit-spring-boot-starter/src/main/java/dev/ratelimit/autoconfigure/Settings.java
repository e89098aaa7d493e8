package dev.ratelimit.autoconfigure;

import org.springframework.core.env.Environment;

/** Everything under {@code ratelimit}, checked. */
record Settings(
        boolean enabled, RuleSettings rules, ClientSettings client, StoreSettings store, ResponseSettings response) {

    static Settings read(Environment environment) {
        return read(new PropertyTree(environment), environment.getProperty("spring.application.name", "application"));
    }

    static Settings read(PropertyTree properties, String application) {
        RuleSettings rules = RuleSettings.read(properties);
        Settings settings = new Settings(
                properties.get("enabled", "true").flag(),
                rules,
                ClientSettings.read(properties, rules.onlyPlans()),
                StoreSettings.read(properties, application),
                ResponseSettings.read(properties));
        properties.refuseUnread();
        return settings;
    }
}

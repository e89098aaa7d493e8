package dev.ratelimit.internal.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.redis.RedisUrls;
import dev.ratelimit.internal.route.Patterns;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.env.PropertySourceLoader;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.env.AbstractEnvironment;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

/** Configuration as someone typed it, loaded by Boot's own loaders. */
final class Typed {

    private Typed() {}

    static PropertySource<?> yaml(String text) {
        return documents(new YamlPropertySourceLoader(), text).get(0);
    }

    static PropertySource<?> properties(String... lines) {
        return documents(new PropertiesPropertySourceLoader(), String.join("\n", lines))
                .get(0);
    }

    static PropertySource<?> variables(String... assignments) {
        Map<String, Object> variables = new LinkedHashMap<>();
        Stream.of(assignments).map(line -> line.split("=", 2)).forEach(pair -> variables.put(pair[0], pair[1]));
        return new SystemEnvironmentPropertySource(
                StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME, variables);
    }

    static List<PropertySource<?>> documents(PropertySourceLoader loader, String text) {
        try {
            return loader.load("file " + text.hashCode(), new ByteArrayResource(text.getBytes(UTF_8)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The first source ranks highest. */
    static ConfigurableEnvironment environment(PropertySource<?>... sources) {
        ConfigurableEnvironment environment = new AbstractEnvironment() {};
        Stream.of(sources).forEach(environment.getPropertySources()::addLast);
        ConfigurationPropertySources.attach(environment);
        return environment;
    }

    static RuleSet rules(PropertySource<?>... sources) {
        return rules(Settings.read(environment(sources)));
    }

    static List<String> meaning(PropertySource<?>... sources) {
        return meaning(environment(sources));
    }

    /** What the settings come to, without how they were spelt. */
    static List<String> meaning(Environment environment) {
        Settings settings = Settings.read(environment);
        RuleSettings shared = settings.rules();
        ClientSettings client = settings.client();
        StoreSettings store = settings.store();
        RuleSet rules = rules(settings);
        List<String> lines = new ArrayList<>(Stream.of(
                        "enabled " + settings.enabled(),
                        "shared "
                                + List.of(
                                        shared.compiler().onStoreFailure(),
                                        shared.compiler().regionShare().doubleValue(),
                                        settings.fleet()
                                                .fallbackShare()
                                                .map(share -> Double.toString(share.doubleValue()))
                                                .orElse("auto"),
                                        shared.maxWaiting()),
                        "clients " + client.clients(),
                        "addresses "
                                + List.of(
                                        held(settings.addresses().trustedProxies()),
                                        held(settings.addresses().exempt()),
                                        held(settings.addresses().blocked())),
                        "store "
                                + List.of(
                                        store.type().choice(StoreSettings.Type.class),
                                        store.timeout(),
                                        store.keyPrefix(),
                                        store.maxBuckets()),
                        "redis " + store.url().map(url -> RedisUrls.describe(url.text(), url.where())),
                        "response " + settings.response())
                .toList());
        rules.plans().forEach(plan -> lines.add("plan " + plan.id() + " " + plan.limits()));
        rules.rules().forEach(rule -> lines.add(meaning(rule)));
        return lines.stream().sorted().toList();
    }

    private static RuleSet rules(Settings settings) {
        return settings.rules().compile(List.of(Patterns::check));
    }

    private static String meaning(Rule rule) {
        Map<String, Object> quotas = new TreeMap<>();
        rule.byPlan().forEach((plan, allowance) -> quotas.put(plan, allowance.stated()));
        return "rule "
                + List.of(
                        rule.id(),
                        rule.route(),
                        rule.key(),
                        quotas,
                        rule.algorithm(),
                        rule.cost(),
                        rule.count(),
                        rule.maxWaitMillis(),
                        rule.banMillis(),
                        rule.programmatic(),
                        rule.shadow(),
                        rule.enabled(),
                        rule.onStoreFailure());
    }

    private static List<String> held(Networks networks) {
        return Stream.of("10.1.2.3", "192.0.2.7", "198.51.100.1", "2001:db8::1")
                .filter(address -> networks.contains(Address.parse(address)))
                .toList();
    }
}

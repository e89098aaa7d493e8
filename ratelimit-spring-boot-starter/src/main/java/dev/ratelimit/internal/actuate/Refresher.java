package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.time.Clock;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.Environment;

/** Reads the settings again after a refresh. The new rules and plans apply all together, or not at all. */
final class Refresher implements ApplicationListener<ApplicationEvent> {

    /** Known by its name, so that the starter needs no Spring Cloud, and works with any release of it. */
    static final String EVENT = "org.springframework.cloud.context.environment.EnvironmentChangeEvent";

    private static final Logger LOG = LoggerFactory.getLogger(Refresher.class);
    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("ratelimit");
    private static final Set<String> REFRESHED = Set.of("rules", "plans", "planextends");

    private final Environment environment;
    private final ClientOptions clients;
    private final ConfiguredRules rules;
    private final LivePolicy policy;
    private final Clock clock;
    private final Map<ConfigurationPropertyName, String> atStartUp;
    private Map<ConfigurationPropertyName, String> seen;
    private volatile @Nullable Result latest;

    /**
     * What came of a refresh.
     *
     * @param problem why the earlier rules and plans were kept; null if the new ones apply
     * @param needsRestart the settings that differ from those that this instance runs with
     */
    record Result(Instant when, @Nullable String problem, List<String> needsRestart) {}

    Refresher(Environment environment, ClientOptions clients, ConfiguredRules rules, LivePolicy policy, Clock clock) {
        this.environment = environment;
        this.clients = clients;
        this.rules = rules;
        this.policy = policy;
        this.clock = clock;
        atStartUp = properties();
        seen = atStartUp;
    }

    /** Empty until a refresh has changed a setting. */
    Optional<Result> latest() {
        return Optional.ofNullable(latest);
    }

    @Override
    public void onApplicationEvent(ApplicationEvent event) {
        if (event.getClass().getName().equals(EVENT)) {
            refresh();
        }
    }

    synchronized void refresh() {
        Map<ConfigurationPropertyName, String> now = properties();
        if (now.equals(seen)) {
            return;
        }
        seen = now;
        String problem = null;
        try {
            RuleSet next = rules.replace(Settings.read(environment).rules(), this::checkPlansInUse);
            policy.configure(next);
            LOG.info("The rate limit rules and plans were refreshed.");
            rules.announce(next);
        } catch (InvalidSettingException e) {
            problem = e.problem() + " " + e.action();
            LOG.warn(
                    "The refresh was not applied, so the earlier rate limit rules and plans stay. {}",
                    Setting.oneLine(problem));
        }
        List<String> needsRestart = needsRestart(now);
        if (!needsRestart.isEmpty()) {
            LOG.warn(
                    "These settings have changed, and apply only after a restart: {}", String.join(", ", needsRestart));
        }
        latest = new Result(clock.instant(), problem, needsRestart);
    }

    /** The client settings are still those of the start-up, and so are the plans that they name. */
    private void checkPlansInUse(RuleSet next) {
        Stream.concat(Stream.of(clients.defaultPlan(), clients.anonymousPlan()), clients.members().values().stream())
                .filter(plan -> next.plan(plan) == null)
                .findAny()
                .ifPresent(plan -> {
                    throw new InvalidSettingException(
                            "The plan '" + plan
                                    + "' is gone, but ratelimit.client named it when this instance started.",
                            "Keep the plan until the next restart.");
                });
    }

    /** No deeper than {@code ratelimit.client.members}, since a misplaced name below that may be an API key. */
    private List<String> needsRestart(Map<ConfigurationPropertyName, String> now) {
        return Stream.concat(atStartUp.keySet().stream(), now.keySet().stream())
                .filter(name -> !Objects.equals(atStartUp.get(name), now.get(name)))
                .filter(name -> !REFRESHED.contains(name.getElement(1, ConfigurationPropertyName.Form.UNIFORM)))
                .map(name -> Setting.printable(name.chop(3).toString().replaceFirst("\\[\\d+]$", "")))
                .distinct()
                .sorted()
                .toList();
    }

    /** Each from the source that ranks highest, with placeholders resolved where they can be. */
    private Map<ConfigurationPropertyName, String> properties() {
        Map<ConfigurationPropertyName, String> values = new HashMap<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            if (source instanceof IterableConfigurationPropertySource names) {
                names.stream()
                        .filter(ROOT::isAncestorOf)
                        .flatMap(name -> Stream.ofNullable(source.getConfigurationProperty(name)))
                        .forEach(property -> values.putIfAbsent(
                                property.getName(), resolved(property.getValue().toString())));
            }
        }
        return values;
    }

    private String resolved(String value) {
        try {
            return environment.resolvePlaceholders(value);
        } catch (IllegalArgumentException circular) {
            return value;
        }
    }
}

package dev.ratelimit.internal.config;

import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyCaching;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.env.OriginTrackedMapPropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.util.ObjectUtils;

/**
 * Reads {@code ratelimit.*} as text, with Boot's relaxed names, and refuses whatever was set but never read. The binder
 * is not used because it splits at every comma, reads {@code 15} as 15 ms, and drops misspelt variables in silence.
 */
final class PropertyTree {

    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("ratelimit");
    // Below it, a misplaced name may be an API key, which no message may show.
    private static final ConfigurationPropertyName MEMBERS = name("client.members");
    private static final String VARIABLES = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{[^}]*}?");
    private static final Pattern PLAIN_PLACEHOLDER = Pattern.compile("\\$\\{[\\w.-]+}");
    // Kubernetes injects others, such as RATELIMIT_REDIS_PORT, for services whose names begin like ours.
    private static final Pattern OUR_VARIABLES =
            Pattern.compile("ratelimit\\.(?:rules|plans|client\\.members)[.\\[].*");

    private final Environment environment;
    private final List<ConfigurationPropertySource> sources = new ArrayList<>();
    private final Set<ConfigurationPropertySource> copies = new HashSet<>();
    private final Map<ConfigurationPropertyName, List<ConfigurationPropertyName>> below = new HashMap<>();
    private final Set<ConfigurationPropertyName> read = new HashSet<>();
    private final Set<String> readAsVariables = new HashSet<>();
    private final Map<ConfigurationPropertyName, Set<String>> asked = new HashMap<>();

    PropertyTree(Environment environment) {
        this.environment = environment;
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            sources.add(source);
            if (source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource copy
                    && !copy.getName().endsWith(VARIABLES)) {
                // Spring Cloud repeats each decrypted property or variable in a source of this kind. Boot reads its
                // names as properties only, so add a view that reads them as variables.
                ConfigurationPropertySource view = Objects.requireNonNull(ConfigurationPropertySource.from(
                        new SystemEnvironmentPropertySource(VARIABLES, copy.getSource())));
                sources.add(view);
                copies.addAll(List.of(source, view));
            }
        }
        iterable()
                .flatMap(IterableConfigurationPropertySource::stream)
                .filter(ROOT::isAncestorOf)
                .forEach(name -> {
                    for (int depth = 1; depth < name.getNumberOfElements(); depth++) {
                        below.computeIfAbsent(name.chop(depth), any -> new ArrayList<>())
                                .add(name);
                    }
                });
    }

    /** Until this is closed, Boot does not check at every look-up whether a source has gained names. */
    ConfigurationPropertyCaching.CacheOverride freeze() {
        return ConfigurationPropertyCaching.get(sources).override();
    }

    /** The value from the source that ranks highest. A list is never merged across sources. */
    Optional<Setting> get(String path) {
        return values(path)
                .map(values ->
                        setting(path, values.stream().map(String::valueOf).toList()));
    }

    Setting get(String path, String otherwise) {
        return get(path).orElseGet(() -> new Setting(ROOT + "." + path, Setting.Layer.DEFAULT, otherwise));
    }

    /** Ids, which YAML must not have taken for something else. They are secrets, so no message shows one. */
    List<String> ids(String path) {
        List<Object> values = values(path).orElse(List.of());
        if (!values.stream().allMatch(CharSequence.class::isInstance)) {
            throw new InvalidSettingException(
                    ROOT + "." + path + " has an id that YAML read as a number, a date or a boolean.",
                    "Put it in quotes: without them, 00123 becomes 83.");
        }
        return setting(path, values.stream().map(String::valueOf).toList()).items();
    }

    /** The names under a section. Spellings of one name count once, as the one that has its dashes. */
    List<String> names(String path) {
        ConfigurationPropertyName section = name(path);
        ask(section);
        asked.computeIfAbsent(section, any -> new TreeSet<>());
        Map<String, String> byId = new LinkedHashMap<>();
        below.getOrDefault(section, List.of()).forEach(name -> {
            String written = name.getElement(section.getNumberOfElements(), ConfigurationPropertyName.Form.ORIGINAL);
            if (section.equals(MEMBERS) && !Names.isValid(written)) {
                throw unknown(name);
            }
            Setting.checkedName(written, "An entry of " + section);
            byId.merge(Names.id(written), written, (one, other) -> other.length() > one.length() ? other : one);
        });
        return List.copyOf(byId.values());
    }

    /** The values directly under a section, by their names. */
    Map<String, Setting> entries(String path) {
        Map<String, Setting> entries = new LinkedHashMap<>();
        names(path).forEach(name -> get(path + "." + name).ifPresent(value -> entries.put(name, value)));
        return entries;
    }

    /** Call this last. */
    void refuseUnread() {
        // A copy's names are checked where they were written.
        iterable().filter(source -> !copies.contains(source)).forEach(source -> {
            Set<ConfigurationPropertyName> seen = new HashSet<>();
            source.stream()
                    .filter(name -> ROOT.equals(name) || ROOT.isAncestorOf(name))
                    .forEach(name -> {
                        if (source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource) {
                            checkVariable(name);
                        } else if (!read.contains(name) && !isEmptySection(source, name)) {
                            throw unknown(name);
                        } else if (!seen.add(name)
                                && source.getUnderlyingSource() instanceof OriginTrackedMapPropertySource) {
                            // Within one file nothing ranks the two, so one would be dropped in silence.
                            throw new InvalidSettingException(
                                    name + " is set twice in one file, under names that differ only in case or dashes.",
                                    "Remove one, or rename it.");
                        }
                    });
        });
    }

    /** Every property that was looked for, set or not. */
    Set<String> lookedFor() {
        Set<String> names = new TreeSet<>();
        asked.forEach((section, leaves) -> leaves.stream()
                .map(section::append)
                .filter(name -> !asked.containsKey(name))
                .forEach(name -> names.add(name.toString())));
        return names;
    }

    private Optional<List<Object>> values(String path) {
        ConfigurationPropertyName written = name(path);
        ask(written);
        // A variable may leave the dashes out of a rule's name and still keep the one in MAX_WAIT.
        int leaf = path.lastIndexOf('.') + 1;
        List<ConfigurationPropertyName> spellings =
                List.of(written, name(path.substring(0, leaf).replace("-", "") + path.substring(leaf)));
        List<Object> best = null;
        for (ConfigurationPropertySource source : sources) {
            for (ConfigurationPropertyName spelling : spellings) {
                List<Object> found = valuesIn(source, spelling);
                best = best == null && !found.isEmpty() ? found : best;
            }
        }
        return Optional.ofNullable(best);
    }

    private List<Object> valuesIn(ConfigurationPropertySource source, ConfigurationPropertyName name) {
        List<Object> values = new ArrayList<>();
        if (!add(source, name, values)) {
            int index = 0;
            while (add(source, name.append("[" + index + "]"), values)) {
                index++;
            }
        }
        return values;
    }

    private boolean add(ConfigurationPropertySource source, ConfigurationPropertyName name, List<Object> values) {
        ConfigurationProperty property = source.getConfigurationProperty(name);
        if (property != null) {
            read.add(name);
            readAsVariables.add(asVariable(name).replace("-", "_"));
            readAsVariables.add(asVariable(name).replace("-", ""));
            values.add(property.getValue());
        }
        return property != null;
    }

    private Setting setting(String path, List<String> values) {
        List<String> resolved;
        try {
            resolved = values.stream().map(environment::resolvePlaceholders).toList();
        } catch (IllegalArgumentException circular) {
            // Not as the cause: its message quotes the value, which may be an API key or a password.
            throw new InvalidSettingException(
                    ROOT + "." + path + " has a placeholder that leads back to itself.", "Break the circle.");
        }
        Matcher unresolved = PLACEHOLDER.matcher(String.join(" ", resolved));
        if (unresolved.find()) {
            // Anything else may be the rest of a password that happens to contain these characters.
            String shown = PLAIN_PLACEHOLDER.matcher(unresolved.group()).matches() ? unresolved.group() : "${...}";
            throw new InvalidSettingException(
                    ROOT + "." + path + " refers to " + Setting.printable(shown) + ", which is not set.",
                    "Set it, or remove the reference.");
        }
        return new Setting(ROOT + "." + path, Setting.Layer.PROPERTIES, resolved);
    }

    private void ask(ConfigurationPropertyName name) {
        for (ConfigurationPropertyName step = name; !step.equals(ROOT); step = step.getParent()) {
            asked.computeIfAbsent(step.getParent(), any -> new TreeSet<>())
                    .add(step.getLastElement(ConfigurationPropertyName.Form.DASHED));
        }
    }

    private void checkVariable(ConfigurationPropertyName name) {
        if (OUR_VARIABLES.matcher(name.toString()).matches()
                && !read.contains(name)
                && !readAsVariables.contains(asVariable(name))) {
            String shown = MEMBERS.isAncestorOf(name) ? asVariable(MEMBERS) + "_***" : asVariable(name);
            throw new InvalidSettingException(
                    "The environment variable " + shown + " sets no property.",
                    "Check its spelling, and leave the dashes out of names: ratelimit.rules.password-reset.limit is "
                            + "RATELIMIT_RULES_PASSWORDRESET_LIMIT.");
        }
    }

    /** YAML gives a heading with nothing under it an empty value. A rule's heading is more likely a mistake. */
    private boolean isEmptySection(ConfigurationPropertySource source, ConfigurationPropertyName name) {
        ConfigurationProperty property = source.getConfigurationProperty(name);
        return asked.containsKey(name)
                && !name("rules").isParentOf(name)
                && (property == null || ObjectUtils.isEmpty(property.getValue()));
    }

    private InvalidSettingException unknown(ConfigurationPropertyName name) {
        ConfigurationPropertyName section = name;
        while (!asked.containsKey(section)) {
            section = section.getParent();
        }
        Set<String> known = Objects.requireNonNull(asked.get(section));
        if (MEMBERS.isAncestorOf(name)) {
            return new InvalidSettingException(
                    "A name under " + MEMBERS + " is not a property.",
                    "List the ids under their plan, as in paid: [id1, id2], and number lists from 0 without gaps.");
        }
        if (name("rules").isAncestorOf(name) && name.isNumericIndex(2)) {
            return new InvalidSettingException(
                    "ratelimit.rules is written as a list.",
                    "Put each rule under its name, as in ratelimit.rules.api.path.");
        }
        return new InvalidSettingException(
                Setting.printable(name.toString())
                        + (section.equals(name) ? " is a heading, not a property." : " is not a property."),
                "Check its spelling and indentation, and number lists from 0 without gaps."
                        + (known.isEmpty()
                                ? ""
                                : " Under " + section + " there are: " + String.join(", ", known) + "."));
    }

    private Stream<IterableConfigurationPropertySource> iterable() {
        return sources.stream()
                .filter(IterableConfigurationPropertySource.class::isInstance)
                .map(IterableConfigurationPropertySource.class::cast);
    }

    private static String asVariable(ConfigurationPropertyName name) {
        return name.toString().replace("]", "").replaceAll("[.\\[]", "_").toUpperCase(Locale.ROOT);
    }

    private static ConfigurationPropertyName name(String path) {
        return ConfigurationPropertyName.of(
                ROOT + "." + path.toLowerCase(Locale.ROOT).replace('_', '-'));
    }
}

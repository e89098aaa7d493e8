package dev.ratelimit.internal.config;

import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.origin.OriginLookup;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.Environment;

/**
 * Finds what was meant for the limiter and does not reach it as written: a name that has slipped outside
 * {@code ratelimit}, or a value with stray characters. These are guesses, so they warn and never stop start-up.
 */
final class StraySettings {

    private static final Pattern NO_PART_OF_A_WORD = Pattern.compile("[^a-z0-9.\\[]");
    private static final Predicate<String> OURS = sign("^ratelimit(?:\\.|$)");
    private static final Predicate<String> NEARLY_OURS =
            sign("(?:^|\\.)rate\\.?lim[a-z]{0,6}\\.(?:rules?\\.\\w+\\.(?:path|limit)\\b|plans?\\.\\w+$)");
    private static final Predicate<String> READ = sign("^ratelimit\\.(?:rules|plans)\\.");
    private static final Predicate<String> OUTDENTED =
            sign("^(?:rules\\.\\w+\\.(?:path|limit)|plans\\.(?:free|paid)|client\\.(?:members|trustedproxies))\\b");
    private static final String OUTSIDE = "It looks like a rate limit setting, but is not read as one. "
            + "Check its spelling and indentation: it must begin as ratelimit.rules, ratelimit.plans or ratelimit.client does.";
    private static final String INDENT =
            "A no-break space stands before its name, so it is outside ratelimit. Indent with plain spaces.";

    /** @param words the name in lower case, with dots between its parts and nothing else but letters and digits */
    private record Entry(EnumerablePropertySource<?> source, String name, String words) {

        String value() {
            return String.valueOf(source.getProperty(name));
        }

        /** A file and a line, and not the name or the value: either may be an API key. */
        String place() {
            Object origin = OriginLookup.getOrigin(source, name);
            return Setting.printable(origin != null ? origin.toString() : source.getName());
        }
    }

    private StraySettings() {}

    /** One warning for each cause in each file, at its first place. */
    static List<String> in(Environment environment) {
        List<Entry> entries = new ArrayList<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            if (source instanceof IterableConfigurationPropertySource
                    && source.getUnderlyingSource() instanceof EnumerablePropertySource<?> file) {
                Stream.of(file.getPropertyNames()).forEach(name -> entries.add(new Entry(file, name, words(name))));
            }
        }
        List<Entry> ours =
                entries.stream().filter(entry -> OURS.test(entry.words())).toList();
        Set<Object> ourFiles = ours.stream().map(Entry::source).collect(Collectors.toSet());
        String ourValues = ours.stream()
                .map(Entry::value)
                .filter(value -> value.contains("${"))
                .collect(Collectors.joining());
        Map<List<Object>, String> warnings = new LinkedHashMap<>();
        for (Entry entry : entries) {
            cause(entry, ourFiles.contains(entry.source()), ourValues)
                    .ifPresent(cause -> warnings.putIfAbsent(
                            List.of(entry.source(), cause), "Check the setting at " + entry.place() + ". " + cause));
        }
        return List.copyOf(warnings.values());
    }

    private static String words(String name) {
        return NO_PART_OF_A_WORD
                .matcher(name.toLowerCase(Locale.ROOT).replace('_', '.'))
                .replaceAll("");
    }

    private static Optional<String> cause(Entry entry, boolean besideOurs, String ourValues) {
        if (besideOurs && entry.name().startsWith("\u00a0") && !OURS.test(entry.words())) {
            return Optional.of(INDENT);
        }
        boolean outside = NEARLY_OURS.test(entry.words())
                ? !READ.test(entry.words())
                : besideOurs && OUTDENTED.test(entry.words());
        // What one of our placeholders names is read after all.
        if (outside && !ourValues.contains("${" + entry.name())) {
            return Optional.of(OUTSIDE);
        }
        return OURS.test(entry.words()) ? Setting.strayCharacterIn(entry.value()) : Optional.empty();
    }

    private static Predicate<String> sign(String regex) {
        return Pattern.compile(regex).asPredicate();
    }
}

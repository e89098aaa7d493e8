package dev.ratelimit.internal.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The values of one entry over time: those that last, and above them those that end. For each key, the latest layer
 * that has not ended applies.
 *
 * @param layers oldest first; only the first can be lasting
 */
public record Layers(List<Layer> layers) {

    public static final Layers NONE = new Layers(List.of());
    public static final long FOR_EVER = Long.MAX_VALUE;

    // The keys that say what an entry is about. The others say what it does.
    private static final Set<String> IDENTIFYING = Set.of("name", "created", "label", "folded");
    private static final int LONGEST = 8192;
    private static final int MOST_TEMPORARY = 10;
    private static final String ENDS = "ends";
    private static final Pattern WITH_PERIODS = Pattern.compile("limit|ban|max-wait|plans\\..*");
    private static final Pattern CAPITAL_M = Pattern.compile("(?<![A-Za-z][\\d.]{0,14})M\\b");

    /** The values of one change, beside those that say what the entry is about. */
    record Layer(Map<String, String> values, long endMillis) {

        boolean lasts() {
            return endMillis == FOR_EVER;
        }

        private Layer without(Predicate<String> keys) {
            Map<String, String> left = new TreeMap<>(values);
            left.keySet().removeIf(keys.and(key -> !IDENTIFYING.contains(key)));
            return new Layer(left, endMillis);
        }

        private boolean setsSomething() {
            return !IDENTIFYING.containsAll(values.keySet());
        }
    }

    /** Values that last. */
    public static Layers of(Map<String, String> values) {
        return NONE.with(values, FOR_EVER);
    }

    /** One value, named for a message as the field of a body. */
    static Setting setting(Map<String, String> values, String key) {
        return new Setting(
                "The field '" + Setting.printable(key) + "'", Setting.Layer.LIVE, values.getOrDefault(key, ""));
    }

    /** Reads form-encoded text, such as {@code limit=100%2Fmin&name=api}. */
    static Map<String, String> pairs(String text) {
        Map<String, String> values = new TreeMap<>();
        try {
            for (String pair : text.split("&", -1)) {
                int equals = pair.indexOf('=');
                values.put(pair.substring(0, equals), URLDecoder.decode(pair.substring(equals + 1), UTF_8));
            }
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new InvalidSettingException("The stored text is not form-encoded.", "Set it again, or delete it.");
        }
        return values;
    }

    /** Reads what {@link #encode()} wrote. */
    static Layers decode(String text) {
        List<Layer> layers = new ArrayList<>();
        for (String layer : text.isBlank() ? new String[0] : text.trim().split(" +", -1)) {
            Map<String, String> values = pairs(layer);
            long end = values.containsKey(ENDS) ? setting(values, ENDS).number(0, FOR_EVER) : FOR_EVER;
            values.remove(ENDS);
            layers.add(new Layer(values, end));
        }
        return new Layers(layers);
    }

    static String encode(Map<String, String> values) {
        StringJoiner text = new StringJoiner("&");
        new TreeMap<>(values).forEach((key, value) -> text.add(key + "=" + URLEncoder.encode(value, UTF_8)));
        return text.toString();
    }

    /** Each layer form-encoded, with spaces between them. */
    String encode() {
        List<String> texts = new ArrayList<>();
        for (Layer layer : layers) {
            Map<String, String> values = new TreeMap<>(layer.values);
            if (!layer.lasts()) {
                values.put(ENDS, Long.toString(layer.endMillis));
            }
            texts.add(encode(values));
        }
        return String.join(" ", texts);
    }

    /** For what is read from the store: earlier releases accepted a period of {@code M}, as minutes. */
    Layers withMinutesSpeltOut() {
        List<Layer> spelt = new ArrayList<>();
        for (Layer layer : layers) {
            Map<String, String> values = new TreeMap<>(layer.values);
            values.replaceAll((key, value) -> WITH_PERIODS.matcher(key).matches()
                    ? CAPITAL_M.matcher(value).replaceAll("min")
                    : value);
            spelt.add(new Layer(Map.copyOf(values), layer.endMillis));
        }
        return new Layers(spelt);
    }

    public boolean isEmpty() {
        return layers.isEmpty();
    }

    /** What applies while no layer has ended. */
    public Map<String, String> values() {
        Map<String, String> values = new TreeMap<>();
        layers.forEach(layer -> values.putAll(layer.values));
        return values;
    }

    /** Those of the values that say what the entry does, and not what it is about. */
    public Map<String, String> settings() {
        Map<String, String> settings = values();
        settings.keySet().removeAll(IDENTIFYING);
        return settings;
    }

    /** The layers that are left at that time. */
    public Layers at(long millis) {
        return only(layer -> layer.endMillis > millis);
    }

    Layers lasting() {
        return only(Layer::lasts);
    }

    Layers temporary() {
        return only(layer -> !layer.lasts());
    }

    /** When the value that this key has now ends. */
    public long endOf(String key) {
        return only(layer -> layer.values.containsKey(key)).layers.stream()
                .mapToLong(Layer::endMillis)
                .reduce(FOR_EVER, (earlier, later) -> later);
    }

    /** The values that this key has or will have, with their ends. */
    List<Map.Entry<String, Long>> courseOf(String key) {
        return layers.stream()
                .filter(layer -> layer.values.containsKey(key))
                .map(layer -> Map.entry(Objects.requireNonNull(layer.values.get(key)), layer.endMillis))
                .toList();
    }

    /** When the last of them ends: never, if one lasts or there are none. */
    long lastEndMillis() {
        return layers.stream().mapToLong(Layer::endMillis).max().orElse(FOR_EVER);
    }

    LongStream ends() {
        return temporary().layers.stream().mapToLong(Layer::endMillis);
    }

    /** With these values on top until that time. Older values that could never apply again are dropped. */
    public Layers with(Map<String, String> values, long endMillis) {
        Layers below = map(layer -> layer.endMillis <= endMillis ? layer.without(values::containsKey) : layer);
        if (endMillis != FOR_EVER) {
            return below.under(new Layers(List.of(new Layer(values, endMillis))));
        }
        Map<String, String> merged = below.lasting().values();
        merged.putAll(values);
        return new Layers(List.of(new Layer(merged, FOR_EVER))).under(below.temporary());
    }

    /** Without these keys, in every layer or only in those that end. */
    public Layers without(Predicate<String> keys, boolean onlyTemporary) {
        return map(layer -> onlyTemporary && layer.lasts() ? layer : layer.without(keys));
    }

    /** These layers with the others above them. */
    public Layers under(Layers others) {
        return new Layers(Stream.concat(layers.stream(), others.layers.stream()).toList());
    }

    void checkSize() {
        if (ends().count() > MOST_TEMPORARY) {
            throw new InvalidSettingException(
                    "One entry can have at most " + MOST_TEMPORARY + " temporary changes at a time.",
                    "Drop them first.");
        }
        checkLength(encode());
    }

    static void checkLength(String text) {
        if (text.length() > LONGEST) {
            throw new InvalidSettingException(
                    "The override is too long.", "It can be at most " + LONGEST + " bytes, encoded.");
        }
    }

    private Layers only(Predicate<Layer> kept) {
        return new Layers(layers.stream().filter(kept).toList());
    }

    private Layers map(UnaryOperator<Layer> change) {
        return new Layers(
                layers.stream().map(change).filter(Layer::setsSomething).toList());
    }
}

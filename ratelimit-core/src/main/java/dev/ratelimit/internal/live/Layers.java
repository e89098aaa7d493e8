package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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

    private static final int MOST_TEMPORARY = 10;
    private static final String ENDS = "ends";
    private static final Pattern WITH_PERIODS = Pattern.compile("limit|ban|max-wait|plans\\..*");
    private static final Pattern CAPITAL_M = Pattern.compile("(?<![A-Za-z][\\d.]{0,14})M\\b");

    /** The values of one change, beside those that say what the entry is about. */
    public record Layer(Map<String, String> values, long endMillis) {

        public boolean lasts() {
            return endMillis == FOR_EVER;
        }

        private Layer without(Predicate<String> keys) {
            Map<String, String> left = new TreeMap<>(values);
            left.keySet().removeIf(keys.and(key -> !EntryFormat.IDENTIFYING.contains(key)));
            return new Layer(left, endMillis);
        }

        private boolean setsSomething() {
            return !EntryFormat.IDENTIFYING.containsAll(values.keySet());
        }
    }

    /** Reads what {@link #encode} wrote. */
    static Layers decode(String text) {
        List<Layer> layers = new ArrayList<>();
        for (String layer : text.isBlank() ? new String[0] : text.trim().split(" +", -1)) {
            Map<String, String> values = EntryFormat.pairs(layer);
            long end =
                    values.containsKey(ENDS) ? EntryFormat.setting(values, ENDS).number(0, FOR_EVER) : FOR_EVER;
            values.remove(ENDS);
            layers.add(new Layer(values, end));
        }
        return new Layers(layers);
    }

    /** Each layer form-encoded, with spaces between them. */
    String encode() {
        List<String> texts = new ArrayList<>();
        for (Layer layer : layers) {
            Map<String, String> values = new TreeMap<>(layer.values);
            if (!layer.lasts()) {
                values.put(ENDS, Long.toString(layer.endMillis));
            }
            texts.add(EntryFormat.encode(values));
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
            spelt.add(new Layer(values, layer.endMillis));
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

    /** The layers that are left at that time. */
    public Layers at(long millis) {
        return only(layer -> layer.endMillis > millis);
    }

    public Layers lasting() {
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
        EntryFormat.checkLength(encode());
    }

    private Layers only(Predicate<Layer> kept) {
        return new Layers(layers.stream().filter(kept).toList());
    }

    private Layers map(UnaryOperator<Layer> change) {
        return new Layers(
                layers.stream().map(change).filter(Layer::setsSomething).toList());
    }
}

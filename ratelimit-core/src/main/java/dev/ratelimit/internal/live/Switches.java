package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.Map;
import java.util.TreeMap;

/** The two settings that apply to every rule at once. */
public record Switches(Mode mode, BigDecimal scale) {

    public static final Switches NORMAL = new Switches(Mode.ENFORCE, BigDecimal.ONE);
    /** The id of their one entry. */
    public static final String ID = "all";

    public static final String MODE = "mode";
    public static final String SCALE = "scale";

    static final String FIELD = Kind.SWITCHES.field(ID);

    /** What applies where nobody has set them. */
    static final Layers BENEATH = Layers.of(NORMAL.values());

    private static final BigDecimal SMALLEST_SCALE = new BigDecimal("0.001");
    private static final BigDecimal LARGEST_SCALE = new BigDecimal("1000");

    /** Throws {@link InvalidSettingException} for a value that cannot be used. */
    public static Switches of(Map<String, String> values) {
        return new Switches(
                values.containsKey(MODE) ? Layers.setting(values, MODE).choice(Mode.class) : Mode.ENFORCE,
                values.containsKey(SCALE) ? scale(Layers.setting(values, SCALE)) : BigDecimal.ONE);
    }

    /** Those of the two that are given, spelt as they are stored. Throws as {@link #of} does. */
    public static Map<String, String> checked(Map<String, String> given) {
        Map<String, String> values = new TreeMap<>(of(given).values());
        values.keySet().retainAll(given.keySet());
        return values;
    }

    public Map<String, String> values() {
        return Map.of(MODE, Names.of(mode), SCALE, scale.toPlainString());
    }

    public boolean isScaled() {
        return scale.compareTo(BigDecimal.ONE) != 0;
    }

    private static BigDecimal scale(Setting setting) {
        String text = setting.text();
        BigDecimal scale = text.matches("\\d{0,4}\\.?\\d{1,20}") ? new BigDecimal(text) : BigDecimal.ZERO;
        if (scale.compareTo(SMALLEST_SCALE) < 0 || scale.compareTo(LARGEST_SCALE) > 0) {
            throw setting.invalid("Use a number from 0.001 to 1000, such as 0.5 or 2.");
        }
        return new BigDecimal(scale.stripTrailingZeros().toPlainString());
    }
}

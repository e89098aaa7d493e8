package dev.ratelimit.internal.text;

import java.math.BigDecimal;
import java.nio.CharBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A value as someone typed it, and the ways to read it. Every failure names the place, the value and the fix.
 *
 * @param where the property, annotation or field, for messages
 * @param values one text, or the items of a list; each may itself be comma-separated
 */
public record Setting(String where, Layer layer, List<String> values) {

    private static final int LONGEST_ECHO = 200;
    // Invisible characters, signs from Latin-1, and the quotes and dashes that editors and web pages put in.
    private static final Pattern STRAY =
            Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}\\u00a0-\\u00bf`\\p{Pi}\\p{Pf}\\u2010-\\u2015&&[^\\t\\n\\r]]");
    private static final Pattern INVISIBLE = Pattern.compile("[\\p{C}\\p{Z}&&[^ \\t\\n\\r]]");
    private static final Pattern PERCENT = Pattern.compile("(\\d{1,3}(?:\\.\\d{1,3})?) ?%");
    private static final Pattern QUOTED = Pattern.compile("\"([^\"]*)\"|'([^']*)'");
    private static final Pattern BRACKETED =
            Pattern.compile("\\[(?![\\p{XDigit}.]*+:[\\p{XDigit}:.]*+])(.*)]", Pattern.DOTALL);
    private static final Pattern GROUPED_NUMBER = Pattern.compile("[1-9]\\d{0,2}(?:[,_]\\d{3}){1,6}");
    private static final Pattern DIGIT_GROUP = Pattern.compile(",\\d{3}(?![\\d.:])");
    private static final Pattern START_OF_COUNT = Pattern.compile("[\\s\"']*[1-9]\\d{0,2}(?:,\\d{3}){0,5}");
    private static final Pattern START_OF_BURST = Pattern.compile("(?i).*burst[ =:]*[1-9]\\d{0,2}(?:,\\d{3}){0,5}");
    private static final Pattern REST_OF_COUNT =
            Pattern.compile("(?i)(?:,\\d{3}){1,6}\\s*+[a-z]*\\s*+(?:/|\\bper\\s|\\bconcurrent)");

    /** Later layers override earlier ones, field by field. */
    public enum Layer {
        DEFAULT,
        ANNOTATION,
        PROPERTIES,
        LIVE
    }

    public Setting(String where, Layer layer, String value) {
        this(where, layer, List.of(value));
    }

    /** The one value, without the spaces and quotes that a properties file keeps. */
    public String text() {
        String text = clean(String.join(", ", values));
        if (text.isEmpty()) {
            throw empty();
        }
        return text;
    }

    /** The items of a list, however it was written. May be empty. */
    public List<String> items() {
        List<String> items = new ArrayList<>();
        for (String value : values) {
            String text = clean(value);
            Matcher list = BRACKETED.matcher(text);
            boolean expression = layer == Layer.ANNOTATION && text.startsWith("#");
            items.addAll(expression ? List.of(text) : split(list.matches() ? list.group(1) : text));
        }
        return items.stream()
                .map(Setting::clean)
                .filter(item -> !item.isEmpty())
                .toList();
    }

    /** The items of a list that makes no sense empty. */
    public List<String> someItems() {
        List<String> items = items();
        if (items.isEmpty()) {
            throw empty();
        }
        return items;
    }

    public boolean flag() {
        return switch (text().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw invalid("Use true or false.");
        };
    }

    public long number(long least, long most) {
        String text = GROUPED_NUMBER.matcher(text()).matches() ? text().replaceAll("[,_]", "") : text();
        if (!text.matches("\\d{1,18}") || Long.parseLong(text) < least || Long.parseLong(text) > most) {
            throw invalid("Use a whole number from " + least + " to " + most + ".");
        }
        return Long.parseLong(text);
    }

    /** A number above 0 and up to 1. */
    public BigDecimal share() {
        BigDecimal share = text().matches("\\d?\\.?\\d{1,20}(?:E-\\d)?") ? new BigDecimal(text()) : BigDecimal.ZERO;
        if (share.signum() == 0 || share.compareTo(BigDecimal.ONE) > 0) {
            throw invalid("Use a number above 0 and up to 1, such as 0.25.");
        }
        return share;
    }

    /** An item such as {@code 80%}, as a share of 1. Without the sign, 0.8 or 80 would be a guess. */
    public BigDecimal percent(String item, int most) {
        Matcher percent = PERCENT.matcher(item);
        if (!percent.matches() || new BigDecimal(percent.group(1)).compareTo(BigDecimal.valueOf(most)) > 0) {
            throw invalid(item, "Write a percentage with its sign, up to " + most + "%.");
        }
        return new BigDecimal(percent.group(1)).movePointLeft(2).stripTrailingZeros();
    }

    /** A duration in milliseconds. */
    public long millis(Duration most) {
        long millis;
        try {
            millis = text().equals("0") ? 0 : Periods.parse(text());
        } catch (IllegalArgumentException ambiguous) {
            throw invalid(String.valueOf(ambiguous.getMessage()));
        }
        if (millis < 0) {
            throw invalid("Give a number and a unit, such as 100ms, 15s, 15m, 2h or 30d.");
        }
        if (millis > most.toMillis()) {
            throw invalid("Use at most " + Periods.format(most.toMillis()) + ".");
        }
        return millis;
    }

    /** A duration above zero. */
    public Duration positive(Duration most, String ifZero) {
        if (millis(most) == 0) {
            throw invalid(ifZero);
        }
        return Duration.ofMillis(millis(most));
    }

    /** The text, which must have this form. */
    public String matching(String regex, String action) {
        if (!text().matches(regex)) {
            throw invalid(action);
        }
        return text();
    }

    public <E extends Enum<E>> E choice(Class<E> type) {
        return choice(text(), type);
    }

    public <E extends Enum<E>> E choice(String item, Class<E> type) {
        return choice(item, List.of(type.getEnumConstants()));
    }

    public <E extends Enum<E>> E choice(String item, List<E> choices) {
        return choices.stream()
                .filter(choice -> Names.id(choice.name()).equals(Names.id(item)))
                .findFirst()
                .orElseThrow(() -> invalid(
                        item,
                        "Use one of: " + choices.stream().map(Names::of).collect(Collectors.joining(", ")) + "."));
    }

    public InvalidSettingException invalid(String action) {
        return invalid(String.join(", ", values), action);
    }

    public InvalidSettingException invalid(String value, String action) {
        String comment = value.matches("(?s).*\\s[#!].*") ? " A comment needs a line of its own." : "";
        String stray = strayCharacterIn(String.join(" ", values))
                .map(cause -> cause + " ")
                .orElse("");
        String shown = INVISIBLE.matcher(value).replaceAll(found -> "<" + codePoint(found) + ">");
        return new InvalidSettingException(
                where + " has the value '" + printable(shown) + "'.", stray + action + comment);
    }

    /** Names the first character that is hard to see or seldom meant, and none of the text, which may be a secret. */
    public static Optional<String> strayCharacterIn(String text) {
        return STRAY.matcher(text)
                .results()
                .findFirst()
                .map(found -> "It has the character " + codePoint(found) + ". An invisible character, or a typographic "
                        + "quote or dash, is seldom meant: retype the value. "
                        + "Boot reads YAML as UTF-8, and .properties as ISO-8859-1.");
    }

    /** Text that is safe to echo in a message or a log line. */
    public static String printable(String text) {
        return oneLine(text.length() > LONGEST_ECHO ? text.substring(0, LONGEST_ECHO) + "..." : text);
    }

    /** As {@link #printable}, but whole. */
    public static String oneLine(String text) {
        return text.replaceAll("[\\p{C}\\p{Zl}\\p{Zp}]", "?");
    }

    private static String codePoint(MatchResult character) {
        return "U+%04X".formatted(character.group().codePointAt(0));
    }

    private InvalidSettingException empty() {
        return new InvalidSettingException(where + " is empty.", "Give it a value, or remove it.");
    }

    private static String clean(String value) {
        String text = value.replace('\u00a0', ' ').strip();
        return QUOTED.matcher(text).matches()
                ? text.substring(1, text.length() - 1).strip()
                : text;
    }

    /** Splits at commas and line ends, but neither inside {@code {id:\d{1,3}}} nor inside {@code 1,000/day}. */
    private static List<String> split(String text) {
        List<String> items = new ArrayList<>();
        int depth = 0;
        int start = 0;
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            depth += c == '{' ? 1 : c == '}' ? -1 : 0;
            if (depth <= 0 && (c == '\n' || c == ',') && !(c == ',' && groupsDigits(text, start, i))) {
                items.add(text.substring(start, i));
                start = i + 1;
            }
        }
        items.add(text.substring(start));
        return items;
    }

    /** Only a limit's count or burst has grouped digits: {@code 101,102} is two ids. */
    private static boolean groupsDigits(String text, int start, int comma) {
        String before = text.substring(start, comma);
        // A view: copying the rest of a long list at every comma would take quadratic time.
        CharSequence after = CharBuffer.wrap(text, comma, text.length());
        if (!START_OF_BURST.matcher(before).matches()) {
            return START_OF_COUNT.matcher(before).matches()
                    && REST_OF_COUNT.matcher(after).lookingAt();
        }
        // "burst 5,100/min" is two limits. "burst 5,100,200/min" could be cut twice, so it stays whole and is refused.
        Matcher count = REST_OF_COUNT.matcher(after);
        boolean oneCut = count.lookingAt() && count.group().lastIndexOf(',') == 0 && !before.matches(".*,\\d{3}");
        return !oneCut && DIGIT_GROUP.matcher(after).lookingAt();
    }

    /** Names appear unescaped in Redis keys, headers, JSON and metric tags, so they are kept plain. */
    public static String checkedName(String name, String where) {
        if (!Names.isValid(name)) {
            throw new InvalidSettingException(
                    where + " has the name '" + printable(name) + "'.",
                    "Use up to 100 letters, digits and dashes. In an environment variable, leave the dashes out.");
        }
        return name;
    }
}

package dev.ratelimit.replay.log;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Networks;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Values with spaces between them, some in quotes, and some written as {@code name=value}. */
final class Columns {

    private static final Pattern PORT = Pattern.compile("(?:\\.\\d+|]):(\\d{1,5})$");
    private static final int FIRST_EPHEMERAL_PORT = 32_768;

    private final List<String> values = new ArrayList<>(12);
    private Map<String, String> byName = Map.of();
    private final BitSet hasName = new BitSet();

    void add(String value) {
        values.add(value);
    }

    void addAll(String line, int from) {
        int at = from;
        while (at < line.length()) {
            at = line.charAt(at) <= ' ' ? at + 1 : addNext(line, at);
        }
    }

    int size() {
        return values.size();
    }

    /** Counted from 1. */
    @Nullable
    String get(int number) {
        return number >= 1 && number <= values.size() ? Row.present(values.get(number - 1)) : null;
    }

    /** The first of these columns that has no name and holds callers' addresses. */
    @Nullable
    String forwarded(int first, int last) {
        for (int number = first; number <= last; number++) {
            String value = get(number);
            if (value != null
                    && !hasName.get(number - 1)
                    && Address.parse(value.substring(value.lastIndexOf(',') + 1)) != null
                    && !(value.contains(":") && Stream.of(value.split(",")).allMatch(Columns::isServer))) {
                return value;
            }
        }
        return null;
    }

    boolean hasNames() {
        return !byName.isEmpty();
    }

    /** By its number, or by the name in front of it. */
    @Nullable
    String named(String name) {
        boolean number = name.length() <= 3
                && !name.isEmpty()
                && Character.isDigit(name.charAt(0))
                && name.chars().allMatch(Character::isDigit);
        return number ? get(Integer.parseInt(name)) : byName.get(name);
    }

    /** An upstream server is logged with its port. So are some callers, but theirs is a high one, or they are outside. */
    private static boolean isServer(String hop) {
        Matcher port = PORT.matcher(hop);
        Address address = port.find() ? Address.parse(hop) : null;
        return address != null
                && Networks.PRIVATE.contains(address)
                && Integer.parseInt(port.group(1)) < FIRST_EPHEMERAL_PORT;
    }

    private int addNext(String line, int start) {
        int nameEnd = start;
        while (nameEnd < line.length()
                && (Character.isLetter(line.charAt(nameEnd)) || "_-".indexOf(line.charAt(nameEnd)) >= 0)) {
            nameEnd++;
        }
        boolean named = nameEnd > start && line.startsWith("=", nameEnd);
        int from = named ? nameEnd + 1 : start;
        boolean quoted = line.startsWith("\"", from);
        int end = quoted ? closingQuote(line, from + 1) : endOfWord(line, from);
        String value = line.substring(quoted ? from + 1 : from, end);
        if (named) {
            byName = byName.isEmpty() ? new HashMap<>() : byName;
            byName.putIfAbsent(Row.plain(line.substring(start, nameEnd)), value);
            hasName.set(values.size());
            // An unquoted value, such as an API key in Base64, may only look as if it had a name.
            values.add(line.substring(start, end));
        } else {
            values.add(value);
        }
        return end + 1;
    }

    /** The end of the line if there is none, as when syslog has cut a long line short. */
    private static int closingQuote(String line, int from) {
        for (int quote = line.indexOf('"', from); quote >= 0; quote = line.indexOf('"', quote + 1)) {
            int escapes = 0;
            while (line.charAt(quote - escapes - 1) == '\\') {
                escapes++;
            }
            if (escapes % 2 == 0) {
                return quote;
            }
        }
        return line.length();
    }

    /** A list such as {@code 203.0.113.7, 10.0.0.1} is one word. */
    private static int endOfWord(String line, int from) {
        int end = from;
        while (end < line.length() && (line.charAt(end) > ' ' || line.charAt(end - 1) == ',')) {
            end++;
        }
        return end;
    }
}

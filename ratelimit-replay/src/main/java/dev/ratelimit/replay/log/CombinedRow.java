package dev.ratelimit.replay.log;

import dev.ratelimit.internal.key.Address;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A line in Common or Combined format, with anything in front of it and any fields after it.
 *
 * @param inFront the forwarded addresses, if they stand just before the address
 */
record CombinedRow(Columns columns, @Nullable String inFront) implements Row {

    private static final int FIRST_EXTRA = 8;

    /** Null if the line is in another format. */
    static @Nullable Row parse(String line) {
        // Servers escape the quotes in a caller's text, so no caller can forge this.
        int timeEnd = line.indexOf("] \"");
        int timeStart = line.lastIndexOf('[', timeEnd);
        if (timeStart < 0) {
            return null;
        }
        Columns head = new Columns();
        head.addAll(line.substring(0, timeStart), 0);
        int address = addressIn(head);
        if (timeStart == 0 || (line.charAt(timeEnd - 1) == 'Z' && head.forwarded(1, head.size()) == null)) {
            return ProxyRow.envoy(line.substring(timeStart));
        }
        Columns columns = new Columns();
        columns.add(Objects.requireNonNullElse(head.get(address), ""));
        columns.add(Objects.requireNonNullElse(head.get(address + 1), ""));
        String user = Objects.requireNonNullElse(head.get(address + 2), "");
        for (int word = address + 3; word <= head.size(); word++) {
            user = head.get(word) == null || user.isEmpty()
                    ? Objects.toString(head.get(word), "")
                    : user + " " + head.get(word);
        }
        columns.add(user);
        columns.add(line.substring(timeStart + 1, timeEnd));
        columns.addAll(line, timeEnd + 2);
        if (columns.size() < 6) {
            throw new UnreadableLine("It ends before its status.");
        }
        return new CombinedRow(columns, head.forwarded(address - 1, address - 1));
    }

    @Override
    public @Nullable String named(String name) {
        return columns.named(name);
    }

    @Override
    public @Nullable String usual(Role role) {
        return switch (role) {
            case IP -> columns.get(1);
            case USER -> columns.get(3);
            case TIME -> columns.get(4);
            case REQUEST -> columns.get(5);
            case STATUS -> columns.get(6);
            case METHOD, PATH, QUERY -> null;
            case FORWARDED -> forwarded();
            case DURATION -> duration();
            default -> first(role.usualNames);
        };
    }

    @Override
    public Answerer answerer() {
        return columns.hasNames() ? Row.super.answerer() : Answerer.SERVER;
    }

    @Override
    public @Nullable String first(List<String> names) {
        return columns.hasNames() ? Row.super.first(names) : null;
    }

    /** Usually the third word from the end. But a user's name may have spaces, and some formats have only the address. */
    private static int addressIn(Columns head) {
        int found = Math.max(1, head.size() - 2);
        for (int word = 1; word <= head.size() - 2 && head.size() > 3; word++) {
            String text = head.get(word);
            if (text != null && Address.parse(text.substring(text.lastIndexOf(',') + 1)) != null) {
                found = word;
                // After the identity's dash comes the user's name, which a caller can make look like an address.
                if (Row.present(head.get(word + 1)) == null) {
                    break;
                }
            }
        }
        return found;
    }

    /** A caller chooses the referrer and the user agent, so in a line that has them, only what follows is looked at. */
    private @Nullable String forwarded() {
        int first = columns.size() == FIRST_EXTRA ? FIRST_EXTRA : FIRST_EXTRA + 2;
        String value = columns.forwarded(first, columns.size());
        value = value != null ? value : first(Role.FORWARDED.usualNames);
        return value != null ? value : inFront;
    }

    /** Traefik ends a line with it, as in {@code 30ms}. */
    private @Nullable String duration() {
        String named = first(Role.DURATION.usualNames);
        String last = columns.size() > FIRST_EXTRA + 1 ? columns.get(columns.size()) : null;
        return named == null && last != null && last.endsWith("ms") && Durations.hasUnit(last) ? last : named;
    }
}

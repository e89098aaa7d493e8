package dev.ratelimit.replay.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds in a row what a request is made of, under the names that the user gave, or else the usual ones. */
public final class Fields {

    private static final Pattern ASSIGNMENT = Pattern.compile("([^=]+)=(.*[\\p{L}\\d].*)");
    private static final Pattern KEY = Pattern.compile("(?:header|param|claim|bean):.+|authorities");
    private static final List<Role> DURATIONS =
            List.of(Role.DURATION_NS, Role.DURATION_US, Role.DURATION_MS, Role.DURATION);
    // Each server has another unit for these, so they count only where the value says which.
    private static final List<String> WITH_UNIT = List.of("duration", "latency", "elapsed", "took", "responsetime");

    private final Map<Role, String> givenRoles = new EnumMap<>(Role.class);
    private final Map<String, String> givenKeys = new HashMap<>();
    // The assignments that have been of no use so far, with the names that they give.
    private final Map<String, String> unseen = new LinkedHashMap<>();
    private final @Nullable Format format;
    private final List<Part> parts;
    private final List<Finder> finders;
    private final boolean loggedAtEnd;
    private final Times times = new Times();
    private boolean tookTimeForStart;

    private interface Finder {
        @Nullable
        String find(Row row, String target);
    }

    /** The assignments are those of {@code --field}, such as {@code ip=client_ip}, and the format that of {@code --format}. */
    public Fields(List<String> assignments, @Nullable String format, List<Part> parts, boolean loggedAtEnd) {
        // Servers define these two themselves, so their users have no line to give.
        this.format = format == null || format.matches("combined|common") ? null : new Format(format);
        assignments.forEach(this::assign);
        this.parts = parts;
        this.loggedAtEnd = loggedAtEnd;
        finders = parts.stream().map(this::finder).toList();
    }

    List<Part> parts() {
        return parts;
    }

    /** For one file. */
    Rows rows() {
        return new Rows(format);
    }

    /** Whether it mattered that a line's time was taken for its request's start. */
    boolean tookTimeForStart() {
        return tookTimeForStart;
    }

    /** Of names that look mistyped, once all lines are read. */
    Stream<String> warnings() {
        return unseen.keySet().stream()
                .map(assignment ->
                        "--field " + Setting.printable(assignment) + " found nothing: no line has that field.");
    }

    Request read(Row row) {
        unseen.values().removeIf(name -> Row.present(row.named(name)) != null);
        String time = required(row, Role.TIME);
        // CloudFront has the date in a field of its own.
        long millis = times.millis(time.indexOf(':') == 2 ? row.named("date") + " " + time : time);
        String addresses = required(row, Role.IP);
        int lastComma = addresses.lastIndexOf(',');
        Address peer = Address.parse(addresses.substring(lastComma + 1));
        if (peer == null) {
            throw new UnreadableLine("Its address is not an IP address. Name another field with --field ip=NAME.");
        }
        String method = get(row, Role.METHOD);
        String request = get(row, Role.REQUEST);
        // The request line is what the caller sent, while a field such as NGINX's uri may have been rewritten.
        boolean wholeLine = request != null && request.contains(" HTTP/") && !givenRoles.containsKey(Role.PATH);
        String target = wholeLine || givenRoles.containsKey(Role.REQUEST) ? null : get(row, Role.PATH);
        if (request != null) {
            int first = request.indexOf(' ');
            int second = request.indexOf(' ', first + 1);
            method = method != null || first < 0 ? method : request.substring(0, first);
            target = target != null ? target : request.substring(first + 1, second < 0 ? request.length() : second);
        }
        String path = path(target != null ? target : required(row, Role.PATH));
        List<String> values = new ArrayList<>(parts.size());
        for (int i = 0; i < finders.size(); i++) {
            // Some formats have the whole forwarded list in place of the address.
            boolean forwarded = parts.get(i).name().equals("forwarded");
            String value = forwarded && lastComma > 0
                    ? addresses.substring(0, lastComma)
                    : finders.get(i).find(row, Objects.requireNonNull(target));
            // CloudFront escapes the spaces in that list.
            values.add(value == null ? "" : forwarded ? value.replace("%20", " ") : value);
        }
        int duration = duration(row);
        boolean unknown = row.moment() == Row.Moment.UNKNOWN;
        tookTimeForStart |= unknown && !loggedAtEnd && duration >= 0;
        return new Request(
                (unknown ? loggedAtEnd : row.moment() == Row.Moment.END) ? millis - Math.max(0, duration) : millis,
                duration,
                status(get(row, Role.STATUS)),
                peer,
                method == null ? "" : method.toUpperCase(Locale.ROOT),
                path,
                values);
    }

    private void assign(String assignment) {
        Matcher sides = ASSIGNMENT.matcher(assignment);
        String what = sides.matches() ? sides.group(1).strip().toLowerCase(Locale.ROOT) : "";
        Optional<Role> role = Stream.of(Role.values())
                .filter(each -> Names.of(each).equals(what.equals("principal") ? "user" : what))
                .findFirst();
        if (role.isPresent()) {
            givenRoles.put(role.get(), Row.plain(sides.group(2)));
        } else if (KEY.matcher(what).matches()) {
            givenKeys.put(what, Row.plain(sides.group(2)));
        } else {
            throw new InvalidSettingException(
                    "--field has the value '" + Setting.printable(assignment) + "'.",
                    "Write WHAT=NAME, where WHAT is a key such as header:X-API-Key, authorities, or one of: "
                            + Stream.of(Role.values()).map(Names::of).collect(Collectors.joining(", ")) + ".");
        }
        unseen.put(assignment, Row.plain(sides.group(2)));
    }

    private Finder finder(Part part) {
        String header = part.header();
        String kind = part.name().replaceFirst(":.*", "");
        String name = part.name().substring(part.name().indexOf(':') + 1);
        Role role = Map.of("user", Role.USER, "plan", Role.PLAN, "account", Role.ACCOUNT, "forwarded", Role.FORWARDED)
                .get(kind);
        String given = role != null && givenRoles.containsKey(role)
                ? givenRoles.get(role)
                : givenKeys.get((header.isEmpty() ? part.name() : "header:" + header).toLowerCase(Locale.ROOT));
        if (given != null) {
            return (row, target) -> Row.present(row.named(given));
        } else if (kind.equals("param")) {
            return (row, target) -> parameter(row, target, name);
        }
        List<String> names = header.isEmpty()
                ? List.of(Row.plain(name))
                : Stream.of("http", "", "headers", "request", "request.headers", "req.headers")
                        .map(prefix -> Row.plain(prefix + header))
                        .toList();
        return (row, target) -> {
            String value = role != null && header.isEmpty() ? null : row.first(names);
            return value != null || role == null ? value : row.usual(role);
        };
    }

    private @Nullable String get(Row row, Role role) {
        String given = givenRoles.get(role);
        return given != null ? Row.present(row.named(given)) : row.usual(role);
    }

    private String required(Row row, Role role) {
        String value = get(row, role);
        if (value == null) {
            String what = Names.of(role);
            throw new UnreadableLine(
                    "It has no " + what + ". If a field holds that, name it with --field " + what + "=NAME.");
        }
        return value;
    }

    /** Load balancers and proxies log the whole URL. */
    private static String path(String target) {
        int query = target.indexOf('?');
        String path = query < 0 ? target : target.substring(0, query);
        if (path.startsWith("/") || path.equals("*")) {
            return path;
        }
        int scheme = path.indexOf("://");
        if (scheme < 0) {
            throw new UnreadableLine("Its request has no path.");
        }
        int slash = path.indexOf('/', scheme + 3);
        return slash < 0 ? "/" : path.substring(slash);
    }

    private @Nullable String parameter(Row row, String target, String name) {
        int mark = target.indexOf('?');
        String query = mark >= 0 ? target.substring(mark + 1) : get(row, Role.QUERY);
        if (query == null) {
            return Row.present(row.named("arg" + Row.plain(name)));
        }
        for (String pair : query.substring(query.startsWith("?") ? 1 : 0).split("&", -1)) {
            int equals = pair.indexOf('=');
            try {
                if (equals > 0
                        && URLDecoder.decode(pair.substring(0, equals), UTF_8).equals(name)) {
                    return URLDecoder.decode(pair.substring(equals + 1), UTF_8);
                }
            } catch (IllegalArgumentException malformed) {
                // The application cannot read it either.
            }
        }
        return null;
    }

    private static int status(@Nullable String text) {
        double status = text == null ? 0 : number(text);
        if (!(status >= 0 && status < 1000)) {
            throw new UnreadableLine("Its status is not a number of three digits.");
        }
        return (int) status;
    }

    /** The finest that the line has: Apache's seconds are whole. */
    private int duration(Row row) {
        boolean given = !Collections.disjoint(givenRoles.keySet(), DURATIONS);
        double millisPerUnit = 1e-6;
        for (Role role : DURATIONS) {
            String text = given && !givenRoles.containsKey(role) ? null : get(row, role);
            if (text != null) {
                return Durations.millis(text, millisPerUnit);
            }
            millisPerUnit *= 1000;
        }
        // IIS has the same name for milliseconds.
        String cloudFronts = row.named("xedgelocation") == null ? null : row.named("timetaken");
        String text = given ? null : cloudFronts != null ? cloudFronts + "s" : row.first(WITH_UNIT);
        return text != null && Durations.hasUnit(text) ? Durations.millis(text, 1) : -1;
    }

    private static double number(String text) {
        try {
            return Double.parseDouble(text);
        } catch (NumberFormatException e) {
            return Double.NaN;
        }
    }
}

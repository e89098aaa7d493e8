package dev.ratelimit.replay.log;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The layout that a server was told to write: NGINX's, or Apache's and Tomcat's, whose fields get NGINX's names. */
final class Format {

    private static final Pattern NGINX = Pattern.compile("\\$(?:\\{(\\w+)}|(\\w+))");
    private static final Pattern APACHE = Pattern.compile("%[<>!\\d,]*(?:\\{([^}]*)})?[<>]?(\\^..|[a-zA-Z])");
    private static final Map<String, String> APACHE_NAMES =
            pairs("a remote_addr h remote_host u remote_user r request m request_method U uri q query s status V host "
                    + "D duration_us T request_time sT request_time msT duration_ms usT duration_us nsT duration_ns "
                    + "fracsecT request_time ca remote_addr peera remote_addr remotea remote_addr ch remote_host "
                    + "t bracketed_time sect msec msect msec usect msec %st msec");
    private static final Map<String, String> STRFTIME =
            pairs("Y uuuu y uu m MM d dd e ppd b MMM h MMM B MMMM a EEE A EEEE H HH I hh p a M mm S ss z [XXX][XX] Z z "
                    + "F uuuu-MM-dd T HH:mm:ss msec_frac SSS usec_frac SSSSSS");
    // Behind a proxy, many formats log only a header that it sets.
    private static final List<String> IN_PLACE_OF_ADDRESS = List.of(
            "proxyaddxforwardedfor",
            "httpxforwardedfor",
            "httpxrealip",
            "httpcfconnectingip",
            "proxyprotocoladdr",
            "realipremoteaddr");
    private static final String QUOTED = "((?:[^\"\\\\]++|\\\\.)*+)";
    // A list such as "203.0.113.7, 10.0.0.1" or "502 : 200" is one word.
    private static final String WORD = "(\\S*+(?:(?<=,) \\S*+| : \\S++)*+)";
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:x(\\p{XDigit}{2})|u(\\p{XDigit}{4})|([\"\\\\/]))");

    private final List<String> names = new ArrayList<>();
    // The fields that have a time in a form of the user's own, with their patterns for DateTimeFormatter.
    private final Map<Integer, String> timeParts = new LinkedHashMap<>();
    private final @Nullable DateTimeFormatter ownTime;
    private final Map<String, Integer> places;
    private final Pattern line;
    private Row.Moment moment;

    Format(String given) {
        String pattern = Directive.pattern(given);
        boolean nginx = NGINX.matcher(pattern).find();
        List<MatchResult> fields =
                (nginx ? NGINX : APACHE).matcher(pattern).results().toList();
        if (fields.isEmpty()) {
            throw new InvalidSettingException(
                    "--format is not a file, and has no field such as $remote_addr or %U.",
                    "Give the log_format or LogFormat line. Put it in a file or in single quotes, or the shell takes out each $name.");
        }
        // Apache and Tomcat share their codes, but not the moment that %t means.
        moment = nginx ? Row.Moment.END : Row.Moment.UNKNOWN;
        // Syslog and Docker put something in front.
        StringBuilder regex = new StringBuilder("(?:.{1,200}?\\s)??"
                + Pattern.quote(pattern.substring(0, fields.get(0).start())));
        for (int i = 0; i < fields.size(); i++) {
            MatchResult field = fields.get(i);
            names.add(nginx ? field.group(field.group(1) != null ? 1 : 2) : apacheName(field));
            String after = pattern.substring(
                    field.end(), i + 1 < fields.size() ? fields.get(i + 1).start() : pattern.length());
            boolean quoted = pattern.startsWith("\"", field.start() - 1) && after.startsWith("\"");
            regex.append(
                    quoted
                            ? QUOTED + Pattern.quote(after)
                            : field(i, nginx ? after : after.replace("%%", "%"), i + 1 == fields.size()));
        }
        line = Pattern.compile(regex.toString(), Pattern.DOTALL);
        places = NamedRow.places(names);
        alias("timelocal", Stream.of("bracketedtime"));
        if (Role.IP.usualNames.stream().noneMatch(places::containsKey)) {
            alias("ip", IN_PLACE_OF_ADDRESS.stream());
        }
        // So that --field takes a header by its own name.
        names.stream()
                .filter(name -> name.startsWith("http_"))
                .forEach(name -> alias(Row.plain(name.substring(5)), Stream.of(Row.plain(name))));
        boolean hasTime = places.containsKey("msec") || places.containsKey("timelocal");
        ownTime = hasTime || timeParts.isEmpty() ? null : formatter(String.join("|", timeParts.values()));
        if (ownTime != null) {
            places.put("msec", names.size());
        }
    }

    /** Null if the line does not fit. */
    @Nullable
    Row parse(String text) {
        Matcher fields = line.matcher(text);
        if (!fields.matches()) {
            return null;
        }
        List<String> values = new ArrayList<>(names.size() + 1);
        for (int group = 1; group <= names.size(); group++) {
            values.add(unescaped(fields.group(group)));
        }
        if (ownTime != null) {
            String time = timeParts.keySet().stream().map(values::get).collect(Collectors.joining("|"));
            try {
                values.add(Long.toString(ownTime.parse(time, Instant::from).toEpochMilli()));
            } catch (DateTimeException e) {
                throw new UnreadableLine("Its time is not a whole date and time, as --format has it.");
            }
        }
        return new NamedRow(places, values, moment);
    }

    /** Matches a field and the text after it. Only fields that may hold that text give any back, so a misfit fails fast. */
    private String field(int index, String after, boolean last) {
        // Lines are trimmed, so an empty field at the end takes its separator with it.
        String then = after.isBlank() && !after.isEmpty() ? "(?:" + Pattern.quote(after) + "|$)" : Pattern.quote(after);
        String time = timeParts.get(index);
        String shape = time != null
                ? "\\S+?" + " +\\S+?".repeat(time.split(" ", -1).length - 1)
                : switch (names.get(index)) {
                    case "remote_addr", "remote_host", "realip_remote_addr", "proxy_protocol_addr" ->
                        "[\\w.:%-]{1,255}";
                    case "time_local" -> "\\d\\d/\\w{3}/[\\d:]{13} [-+]\\d{4}";
                    case "bracketed_time" -> "\\[[^]]{1,40}]";
                    case "time_iso8601" -> "[\\dT:-]{19}[-+][\\d:]{5}";
                    case "status" -> "\\d{1,3}|-";
                    case "request" -> "\\S+ \\S+ HTTP/[\\d.]+";
                    case "uri", "document_uri" -> "[^?\\s]+?";
                    case "request_uri" -> "\\S+?";
                    case "is_args" -> "\\??";
                    // NGINX writes a dash for none, even right behind the path.
                    case "args", "query_string" -> "(?<=[?\\s|,;=])\\S*?|-?";
                    case "query" -> "\\?\\S*?|";
                    case "remote_user", "http_cookie", "http_authorization" -> ".{0,8000}?";
                    case "http_user_agent" -> ".*";
                    default -> null;
                };
        if (shape != null) {
            return "(" + shape + ")" + then;
        } else if (after.isEmpty()) {
            return last ? "(.*)" : "([^/?\\s]*+)";
        }
        return after.equals(" ") ? WORD + then : "(?>(.*?)" + then + ")";
    }

    private String apacheName(MatchResult field) {
        String letter = field.group(2);
        String argument = Objects.requireNonNullElse(field.group(1), "");
        if (letter.equals("t")) {
            moment = argument.startsWith("end") && !names.contains("bracketed_time") ? Row.Moment.END : moment;
            argument = argument.replaceFirst("^(?:begin|end)(?::|$)", "");
        }
        String known = APACHE_NAMES.get(argument + letter);
        if (letter.equals("i")) {
            return "http_" + argument.toLowerCase(Locale.ROOT).replace('-', '_');
        } else if (known == null && letter.equals("t")) {
            // Apache has the patterns of strftime, and Tomcat those of Java.
            timeParts.put(
                    names.size(),
                    argument.contains("%")
                            ? javaTime(argument)
                            : argument.endsWith("_frac") ? STRFTIME.getOrDefault(argument, argument) : argument);
            return "";
        }
        return known != null ? known : argument;
    }

    private void alias(String name, Stream<String> others) {
        others.filter(places::containsKey).findFirst().ifPresent(other -> places.putIfAbsent(name, places.get(other)));
    }

    private static String javaTime(String strftime) {
        return Pattern.compile("%(.)|[^%]+")
                .matcher(strftime)
                .replaceAll(part -> Matcher.quoteReplacement(
                        part.group(1) == null ? "'" + part.group() + "'" : STRFTIME.getOrDefault(part.group(1), "{")));
    }

    private static DateTimeFormatter formatter(String pattern) {
        try {
            return DateTimeFormatter.ofPattern(pattern, Locale.ENGLISH).withZone(ZoneOffset.UTC);
        } catch (IllegalArgumentException e) {
            throw new InvalidSettingException(
                    "--format has a time that cannot be read.",
                    "Log it with %t or %{msec}t, or with the codes of a whole date and time.");
        }
    }

    private static String unescaped(String value) {
        return value.indexOf('\\') < 0
                ? value
                : ESCAPE.matcher(value)
                        .replaceAll(found -> Matcher.quoteReplacement(
                                found.group(3) != null
                                        ? found.group(3)
                                        : Character.toString(
                                                Integer.parseInt(found.group().substring(2), 16))));
    }

    private static Map<String, String> pairs(String words) {
        return Pattern.compile("(\\S+) (\\S+)")
                .matcher(words)
                .results()
                .collect(Collectors.toMap(pair -> pair.group(1), pair -> pair.group(2)));
    }
}

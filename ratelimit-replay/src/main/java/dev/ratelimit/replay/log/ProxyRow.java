package dev.ratelimit.replay.log;

import java.util.EnumMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A line in the fixed layout of an AWS load balancer, HAProxy or Envoy. Its columns count from its own first. */
final class ProxyRow implements Row {

    private static final Pattern AWS =
            Pattern.compile("([a-z]\\w* )?\\d{4}-\\d\\d-\\d\\dT\\S+ \\S+ \\S+:\\d+ \\S+ -?\\d");
    private static final Pattern HAPROXY = Pattern.compile("(?<!\\S)(?<client>\\S+):\\d+ \\[(?<time>[^] ]+)] "
            + "(?<figures>\\S+ \\S+/(?<server>\\S+) (?:-?\\d+/){4}\\+?(?<millis>-?\\d+) (?:-1|(?<status>\\d+))(?: \\S+){6})"
            + "(?: \\{(?<headers>[^}]*)})?(?: \\{[^}]*})? (?<rest>\".*)");

    private final Columns columns = new Columns();
    private final Map<Role, @Nullable String> roles = new EnumMap<>(Role.class);
    private Answerer answerer = Answerer.SERVER;

    private ProxyRow() {}

    /** An Application or Classic Load Balancer's. Null if the line is in another format. */
    static @Nullable Row aws(String line) {
        Matcher start = AWS.matcher(line);
        if (!start.lookingAt()) {
            return null;
        }
        ProxyRow row = new ProxyRow();
        Columns columns = row.columns;
        columns.addAll(line, 0);
        // The Application Load Balancer has the protocol in front of the time, and later the time of the start.
        int time = start.group(1) == null ? 1 : 2;
        row.at(Role.TIME, columns.get(22) != null ? 22 : time)
                .at(Role.DURATION, time + 5)
                .at(Role.STATUS, time + 7)
                .at(Role.REQUEST, time + 11);
        // An IPv6 address has no brackets here, so its port would pass for a part of it.
        String client = columns.get(time + 2);
        row.roles.put(Role.IP, client == null ? null : client.substring(0, client.lastIndexOf(':')));
        // A Lambda function has no address either, and nor has a Classic one's target that timed out with 504.
        String actions = columns.get(23);
        boolean notSent = "-1".equals(columns.get(time + 4)) || (actions != null && !actions.contains("forward"));
        if (columns.get(time + 3) == null && notSent && !"504".equals(row.usual(Role.STATUS))) {
            row.answerer = Answerer.PROXY;
        }
        return row;
    }

    /** As {@code option httplog} writes it. Each captured request header is a column. Null for another format. */
    static @Nullable Row haproxy(String line) {
        Matcher parts = HAPROXY.matcher(line);
        if (!parts.find()) {
            return null;
        }
        ProxyRow row = new ProxyRow();
        Columns columns = row.columns;
        columns.add(parts.group("client"));
        columns.add(parts.group("time"));
        columns.addAll(parts.group("figures"), 0);
        if (parts.group("headers") != null) {
            int first = columns.size() + 1;
            for (String header : parts.group("headers").split("\\|", -1)) {
                columns.add(header);
            }
            row.roles.put(Role.FORWARDED, columns.forwarded(first, columns.size()));
        }
        int request = columns.size() + 1;
        columns.addAll(parts.group("rest"), 0);
        row.roles.put(Role.STATUS, parts.group("status"));
        row.roles.put(Role.DURATION_MS, parts.group("millis"));
        // Such as <NOSRV>, <CACHE> and <STATS>.
        row.answerer = parts.group("server").startsWith("<") ? Answerer.PROXY : Answerer.SERVER;
        return row.at(Role.IP, 1).at(Role.TIME, 2).at(Role.REQUEST, request);
    }

    /** From its time on. Of a layout that is neither Envoy's default nor Istio's, only the start is known. */
    static Row envoy(String line) {
        ProxyRow row = new ProxyRow();
        int timeEnd = line.indexOf(']');
        row.columns.add(line.substring(1, timeEnd));
        row.columns.addAll(line, timeEnd + 1);
        row.at(Role.TIME, 1).at(Role.REQUEST, 2).at(Role.STATUS, 3);
        int upstream = 0;
        if (row.columns.size() >= 13 && row.areNumbers(5, 7)) {
            row.at(Role.DURATION_MS, 7).at(Role.IP, 9);
            upstream = 13;
        } else if (row.columns.size() >= 22 && row.areNumbers(8, 10)) {
            row.at(Role.DURATION_MS, 10).at(Role.FORWARDED, 12).at(Role.IP, 20);
            upstream = 16;
        }
        row.answerer = upstream > 0 && row.columns.get(upstream) == null ? Answerer.NO_UPSTREAM : Answerer.SERVER;
        return row;
    }

    @Override
    public @Nullable String named(String name) {
        return columns.named(name);
    }

    @Override
    public @Nullable String usual(Role role) {
        return roles.get(role);
    }

    @Override
    public Answerer answerer() {
        return answerer;
    }

    @Override
    public Moment moment() {
        return Moment.START;
    }

    private ProxyRow at(Role role, int column) {
        roles.put(role, columns.get(column));
        return this;
    }

    private boolean areNumbers(int first, int last) {
        return IntStream.rangeClosed(first, last)
                .allMatch(column -> String.valueOf(columns.get(column)).chars().allMatch(Character::isDigit));
    }
}

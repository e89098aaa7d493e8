package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.fleet.Member;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.redisson.client.codec.StringCodec;

/** The fleet's members and records in Redis. */
final class RedisRecords implements FleetStore {

    private static final Duration TIMEOUT = Duration.ofSeconds(1);

    private final LuaScript script;
    private final String prefix;

    RedisRecords(RedisLink redis, String keyPrefix) {
        script = new LuaScript(redis, StringCodec.INSTANCE, "fleet.lua");
        // The braces hold the format's number, and keep the keys in one Cluster slot. No colon comes before them,
        // since resetAll deletes what begins that way.
        prefix = keyPrefix + ":fleet{1}:";
    }

    @Override
    public String name() {
        return "Redis";
    }

    @Override
    public Membership announce(String id, Member.Status status) {
        List<String> reply = run(List.of(instances()), List.of("announce", id, status.line()));
        return new Membership(reply.get(0).equals("new"), members(reply.subList(1, reply.size())));
    }

    @Override
    public boolean add(String id, Member.Status status, Report report, long keepMillis) {
        long period = report.period();
        List<Object> arguments = new ArrayList<>(List.of(
                "add", id, status.line(), report.number(), keepMillis, MOST_COUNTERS, MOST_CLIENTS, MOST_REFUSALS));
        for (List<Increment> table : List.of(report.counts(), report.offenders(), report.clients())) {
            arguments.add(table.size());
            table.forEach(row -> arguments.addAll(List.of(row.name(), row.added(), row.total(), row.lines())));
        }
        List<Object> keys = List.of(
                instances(),
                key("counts", period),
                key("offenders", period),
                key("clients", period),
                key("refusals", period));
        return !run(keys, arguments).get(0).equals("new");
    }

    @Override
    public void leave(String id) {
        run(List.of(instances()), List.of("leave", id));
    }

    @Override
    public List<Member> members() {
        return members(run(List.of(instances()), List.of("members")));
    }

    @Override
    public Map<String, Long> counts(List<Long> periods) {
        return sum(run(keys("counts", periods), List.of("counts")));
    }

    @Override
    public Map<String, Long> offenders(List<Long> periods, String part) {
        return sum(run(keys("offenders", periods), List.of("offenders", part)));
    }

    @Override
    public List<String> refusals(List<Long> periods, String client) {
        return run(keys("refusals", periods), List.of("refusals", client)).stream()
                .flatMap(lines -> Stream.of(lines.split("\n")))
                .toList();
    }

    private String instances() {
        return prefix + "instances";
    }

    private String key(String table, long period) {
        return prefix + table + ":" + period;
    }

    private List<Object> keys(String table, List<Long> periods) {
        return periods.stream().<Object>map(period -> key(table, period)).toList();
    }

    private List<String> run(List<Object> keys, List<Object> arguments) {

        return RedisLink.await(TIMEOUT, () -> script.run(keys, arguments.toArray()));
    }

    /** From Redis's time, and then ids and lines in turn. */
    private static List<Member> members(List<String> reply) {
        List<Member> members = new ArrayList<>();
        for (int i = 1; i < reply.size(); i += 2) {
            members.add(Member.parse(reply.get(i), reply.get(i + 1), Long.parseLong(reply.get(0))));
        }
        return members;
    }

    private static Map<String, Long> sum(List<String> namesAndCounts) {
        Map<String, Long> sums = new HashMap<>();
        for (int i = 0; i < namesAndCounts.size(); i += 2) {
            sums.merge(namesAndCounts.get(i), Long.parseLong(namesAndCounts.get(i + 1)), Long::sum);
        }
        return sums;
    }
}

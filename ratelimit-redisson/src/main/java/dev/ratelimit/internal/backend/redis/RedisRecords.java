package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.fleet.Tallies.Unsent;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.redis.LuaScript;
import dev.ratelimit.internal.redis.RedisErrors;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.redisson.api.RScript;
import org.redisson.client.codec.StringCodec;

/** The fleet's records in Redis. Every method blocks for a second at most, and may throw {@link StoreException}. */
public final class RedisRecords implements Records {

    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final LuaScript script;
    private final String prefix;
    private final Clock clock;

    public RedisRecords(RedisLink redis, String keyPrefix, Clock clock) {
        script = new LuaScript(redis, StringCodec.INSTANCE, RedisRecords.class, "fleet.lua");
        // The braces hold the format's number, and keep the keys in one Cluster slot. No colon comes before them,
        // since resetAll deletes what begins that way.
        prefix = keyPrefix + ":fleet{1}:";
        this.clock = clock;
    }

    /** Says that the instance is there, and counts those that are. */
    RollCall announce(String id, Member.Status status) {
        List<String> reply = run(List.of(instances()), List.of("announce", id, status.line()));
        return new RollCall(reply.get(0).equals("new"), members(reply.subList(1, reply.size())));
    }

    /** @param isNew whether Redis did not know the instance, and so has none of its records */
    record RollCall(boolean isNew, List<Member> members) {}

    /** False if Redis does not know the instance, in which case nothing is stored. */
    boolean add(String id, Member.Status status, Report report) {
        long period = report.period().number();
        List<Object> arguments = new ArrayList<>(List.of(
                "add",
                id,
                status.line(),
                report.number(),
                report.period().expiresAtMillis() - clock.millis(),
                Period.MOST_COUNTERS,
                Period.MOST_CLIENTS,
                ClientLog.MOST_REFUSALS));
        for (List<Unsent> table : List.of(report.counts(), report.offenders(), report.clients())) {
            arguments.add(table.size());
            for (Unsent each : table) {
                Row row = each.tally().row;
                arguments.addAll(List.of(row.name(), each.added(), each.total(), row.lines()));
            }
        }
        List<Object> keys = List.of(
                instances(),
                key("counts", period),
                key("offenders", period),
                key("clients", period),
                key("refusals", period));
        return !run(keys, arguments).get(0).equals("new");
    }

    void leave(String id) {
        run(List.of(instances()), List.of("leave", id));
    }

    List<Member> members() {
        return members(run(List.of(instances()), List.of("members")));
    }

    @Override
    public Map<Counter, Long> counts() {
        return sum(run(everyPeriod("counts"), List.of("counts")), Counter::parse);
    }

    @Override
    public Map<Offender, Long> offenders() {
        return sum(run(everyPeriod("offenders"), List.of("offenders")), Offender::parse);
    }

    @Override
    public List<Refusal> refusals(Digest client) {
        return run(everyPeriod("refusals"), List.of("refusals", client.handle())).stream()
                .flatMap(lines -> List.of(lines.split("\n")).stream())
                .map(Refusal::parse)
                .toList();
    }

    private String instances() {
        return prefix + "instances";
    }

    private String key(String table, long period) {
        return prefix + table + ":" + period;
    }

    private List<Object> everyPeriod(String table) {
        return Period.keptAt(clock.millis())
                .<Object>mapToObj(period -> key(table, period))
                .toList();
    }

    private List<String> run(List<Object> keys, List<Object> arguments) {
        try {
            Object[] texts = arguments.stream().map(String::valueOf).toArray();
            return Threads.await(script.run(RScript.ReturnType.LIST, keys, texts), PATIENCE_NANOS);
        } catch (ExecutionException | TimeoutException | RuntimeException e) {
            throw RedisErrors.explain(e);
        }
    }

    /** From Redis's time, and then ids and lines in turn. */
    private static List<Member> members(List<String> reply) {
        List<Member> members = new ArrayList<>();
        for (int i = 1; i < reply.size(); i += 2) {
            members.add(Member.parse(reply.get(i), reply.get(i + 1), Long.parseLong(reply.get(0))));
        }
        return members;
    }

    private static <R> Map<R, Long> sum(List<String> namesAndCounts, Function<String, R> parse) {
        Map<R, Long> sums = new HashMap<>();
        for (int i = 0; i < namesAndCounts.size(); i += 2) {
            sums.merge(parse.apply(namesAndCounts.get(i)), Long.parseLong(namesAndCounts.get(i + 1)), Long::sum);
        }
        return sums;
    }
}

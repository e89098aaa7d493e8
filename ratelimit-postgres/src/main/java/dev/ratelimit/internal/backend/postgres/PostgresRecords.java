package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.fleet.FleetStore.Increment;
import dev.ratelimit.internal.fleet.Member;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The fleet's members and records. One lock stands for all of them. */
record PostgresRecords(Background background, String prefix) implements FleetStore {

    private static final int MOST_INSTANCES = 1000;
    private static final int OFFENDERS_READ = 200;
    // An instance's row outlasts the records that it sent, since an instance that finds none sends them all again.
    private static final long INSTANCE_KEPT_MILLIS = Duration.ofMinutes(80).toMillis();
    private static final Hash.Row NONE = new Hash.Row("", 0, 0);

    @Override
    public String name() {
        return "PostgreSQL";
    }

    @Override
    public Membership announce(String id, Member.Status status) {
        return background.call(transaction -> {
            Hash.Row own = lockedInstances(transaction).get(List.of(id)).get(id);
            sign(transaction, id, status, own == null ? 0 : own.count());
            return new Membership(own == null, members(transaction));
        });
    }

    @Override
    public boolean add(String id, Member.Status status, Report report, long keepMillis) {
        return background.call(transaction -> {
            Hash.Row own = lockedInstances(transaction).get(List.of(id)).get(id);
            if (own != null && report.number() > own.count()) {
                long end = transaction.now() + keepMillis;
                sign(transaction, id, status, report.number());
                count(hash(transaction, "counts", report.period()), report.counts(), end);
                rank(hash(transaction, "offenders", report.period()), report.offenders(), id, end);
                rank(hash(transaction, "clients", report.period()), report.clients(), id, end);
            }
            return own != null;
        });
    }

    @Override
    public void leave(String id) {
        background.call(transaction -> {
            lockedInstances(transaction).remove(List.of(id));
            return id;
        });
    }

    @Override
    public List<Member> members() {
        return background.call(this::members);
    }

    @Override
    public Map<String, Long> counts(List<Long> periods) {
        return sum(read("counts", periods, Hash::all));
    }

    @Override
    public Map<String, Long> offenders(List<Long> periods, String part) {
        return sum(read(
                "offenders",
                periods,
                hash -> hash.select(
                        "AND strpos(field, ?) > 0 ORDER BY count DESC LIMIT ?",
                        part.replace('\0', ' '),
                        OFFENDERS_READ)));
    }

    @Override
    public List<String> refusals(List<Long> periods, String client) {
        return read("clients", periods, hash -> hash.get(List.of(client)))
                .flatMap(row -> row.getValue().value().lines())
                .toList();
    }

    private Hash instances(Transaction transaction) {
        return new Hash(transaction, prefix + "instances");
    }

    private Hash lockedInstances(Transaction transaction) {
        transaction.lock(List.of(prefix));
        return instances(transaction);
    }

    private Hash hash(Transaction transaction, String table, long period) {
        return new Hash(transaction, prefix + table + ":" + period);
    }

    private void sign(Transaction transaction, String id, Member.Status status, long report) {
        instances(transaction)
                .put(Map.of(id, new Hash.Row(status.line(), report, transaction.now() + INSTANCE_KEPT_MILLIS)));
    }

    private List<Member> members(Transaction transaction) {
        List<Member> members = new ArrayList<>();
        instances(transaction)
                .select("ORDER BY expires_at DESC LIMIT ?", MOST_INSTANCES)
                .forEach((id, row) -> {
                    String line = (row.expiresAt() - INSTANCE_KEPT_MILLIS) + "\t" + row.count() + "\t" + row.value();
                    members.add(Member.parse(id, line, transaction.now()));
                });
        return members;
    }

    private Stream<Map.Entry<String, Hash.Row>> read(
            String table, List<Long> periods, Function<Hash, Map<String, Hash.Row>> rows) {
        return background
                .call(transaction -> periods.stream()
                        .map(period -> rows.apply(hash(transaction, table, period)))
                        .toList())
                .stream()
                .flatMap(period -> period.entrySet().stream());
    }

    private static Map<String, Long> sum(Stream<Map.Entry<String, Hash.Row>> rows) {
        return rows.collect(
                Collectors.toMap(Map.Entry::getKey, row -> row.getValue().count(), Long::sum));
    }

    private static void count(Hash hash, List<Increment> increments, long end) {
        Map<String, Hash.Row> stored =
                hash.get(increments.stream().map(Increment::name).toList());
        boolean full = stored.size() < increments.size() && hash.size() >= MOST_COUNTERS;
        Map<String, Hash.Row> rows = new HashMap<>();
        for (Increment each : increments) {
            // A name that begins with a tab has no rule. Those are the chart's, and few.
            if (!full || each.name().startsWith("\t") || stored.containsKey(each.name())) {
                rows.put(
                        each.name(),
                        new Hash.Row("", stored.getOrDefault(each.name(), NONE).count() + each.added(), end));
            }
        }
        hash.put(rows);
    }

    /** A name that keeps dropping out of a full table starts from zero each time. Its instance's total brings it back. */
    private static void rank(Hash hash, List<Increment> increments, String id, long end) {
        Map<String, Hash.Row> stored =
                hash.get(increments.stream().map(Increment::name).toList());
        Map<String, Hash.Row> rows = new HashMap<>();
        for (Increment each : increments) {
            Hash.Row old = rows.getOrDefault(each.name(), stored.getOrDefault(each.name(), NONE));
            long count = Math.max(old.count() + each.added(), each.total());
            rows.put(each.name(), new Hash.Row(merge(old.value(), each.lines(), id), count, end));
        }
        hash.put(rows);
        if (stored.size() < rows.size()) {
            hash.trim(MOST_CLIENTS);
        }
    }

    /** Replaces this instance's lines among a client's, and keeps the latest. A line begins with its time. */
    private static String merge(String stored, String own, String id) {
        return Stream.concat(stored.lines().filter(line -> !line.contains("\t" + id + "\t")), own.lines())
                .sorted(Comparator.reverseOrder())
                .limit(MOST_REFUSALS)
                .collect(Collectors.joining("\n"));
    }
}

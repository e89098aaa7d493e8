package dev.ratelimit.internal.backend.postgres;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The rows of one key in the records' table, by field. Whoever writes them holds a lock that stands for the key. */
record Hash(Transaction transaction, String key) {

    static final long FOREVER = Long.MAX_VALUE;

    private static final String LIVE =
            " FROM ratelimit.ratelimit_records WHERE key = ? AND expires_at > (SELECT " + Transaction.NOW + ") ";

    record Row(String value, long count, long expiresAt) {}

    Map<String, Row> all() {
        return select("");
    }

    Map<String, Row> get(Collection<String> fields) {
        return fields.isEmpty()
                ? Map.of()
                : select("AND field = ANY (?::text[])", (Object) fields.toArray(String[]::new));
    }

    /** Empty if there is none. */
    String value(String field) {
        Row row = get(List.of(field)).get(field);
        return row == null ? "" : row.value;
    }

    /** The rows that have not expired, narrowed and ordered by the rest of a statement. */
    Map<String, Row> select(String rest, Object... arguments) {
        Map<String, Row> rows = new LinkedHashMap<>();
        transaction
                .query(
                        "SELECT field, value, count, expires_at" + LIVE + rest,
                        row -> Map.entry(row.getString(1), new Row(row.getString(2), row.getLong(3), row.getLong(4))),
                        Stream.concat(Stream.of(key), Stream.of(arguments)).toArray())
                .forEach(row -> rows.put(row.getKey(), row.getValue()));
        return rows;
    }

    long size() {
        return transaction.one("SELECT count(*)" + LIVE, row -> row.getLong(1), key);
    }

    void put(Map<String, Row> rows) {
        if (!rows.isEmpty()) {
            transaction.later(
                    """
                    INSERT INTO ratelimit.ratelimit_records SELECT ?, * FROM unnest(?::text[], ?::text[], ?::bigint[], ?::bigint[])
                    ON CONFLICT (key, field)
                    DO UPDATE SET value = excluded.value, count = excluded.count, expires_at = excluded.expires_at""",
                    key,
                    rows.keySet().toArray(String[]::new),
                    rows.values().stream().map(Row::value).toArray(String[]::new),
                    rows.values().stream().mapToLong(Row::count).toArray(),
                    rows.values().stream().mapToLong(Row::expiresAt).toArray());
        }
    }

    void remove(Collection<String> fields) {
        transaction.later(
                "DELETE FROM ratelimit.ratelimit_records WHERE key = ? AND field = ANY (?::text[])",
                key,
                fields.toArray(String[]::new));
    }

    /** Removes all but so many of the rows with the highest counts. */
    void trim(int most) {
        transaction.later("""
                DELETE FROM ratelimit.ratelimit_records WHERE key = ? AND field = ANY (ARRAY (
                  SELECT field FROM ratelimit.ratelimit_records WHERE key = ? ORDER BY count DESC OFFSET ?))""", key, key, most);
    }
}

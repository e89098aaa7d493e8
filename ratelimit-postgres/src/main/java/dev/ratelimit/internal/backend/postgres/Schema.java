package dev.ratelimit.internal.backend.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.store.StoreException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;

/** Sees to it that the tables are there, in a version that this release knows. */
final class Schema {

    static final String FILE = "dev/ratelimit/internal/backend/postgres/schema.sql";

    private static final int VERSION = 1;
    private static final String CREATE_SCHEMA = "CREATE SCHEMA IF NOT EXISTS ratelimit;";

    private Schema() {}

    static void prepare(Transaction transaction, PostgresTarget target) {
        if (!hasTables(transaction, target)) {
            if (!target.createsSchema()) {
                throw problem(
                        "its tables are missing, and ratelimit.postgres.initialize-schema is false. " + advice(target));
            }
            // Instances that start together take turns, and all but the first find the tables.
            transaction.lock(List.of("schema"));
            if (!hasTables(transaction, target)) {
                create(transaction, target);
            }
        }
        int version = transaction.one("SELECT max(version) FROM ratelimit.ratelimit_version", row -> row.getInt(1));
        if (version != VERSION) {
            throw problem("the schema has version " + version + ", and this release needs " + VERSION);
        }
    }

    static String advice(PostgresTarget target) {
        return "Have the database's owner run %s from ratelimit-postgres.jar if the tables are not there, and then: "
                        .formatted(FILE)
                + ("GRANT USAGE ON SCHEMA %1$s TO %2$s; GRANT SELECT, INSERT, UPDATE, DELETE ON "
                                + "%1$s.ratelimit_buckets, %1$s.ratelimit_records, %1$s.ratelimit_version TO %2$s")
                        .formatted(target.schema(), '"' + target.login().get().getProperty("user", "USER") + '"');
    }

    private static boolean hasTables(Transaction transaction, PostgresTarget target) {
        return transaction.one(
                "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = ? AND tablename = 'ratelimit_version')",
                row -> row.getBoolean(1),
                target.schema());
    }

    private static void create(Transaction transaction, PostgresTarget target) {
        String before = currentSchema(transaction);
        // Even with IF NOT EXISTS, it takes a privilege that the owner of a schema may lack.
        if (!transaction.one(
                "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = ?)",
                row -> row.getBoolean(1),
                target.schema())) {
            transaction.later("CREATE SCHEMA \"" + target.schema() + '"');
        }
        for (String statement : script().replaceAll("--.*", "")
                .replace(CREATE_SCHEMA, "")
                .strip()
                .split(";", 0)) {
            transaction.later(statement);
        }
        transaction.makeDurable();
        // By default a schema that has the user's name comes before all others.
        if (!currentSchema(transaction).equals(before)) {
            throw problem("a schema named " + target.schema() + " would be first on this user's search_path, and the "
                    + "application's own tables would go there. Set ratelimit.postgres.schema to another name");
        }
    }

    private static String currentSchema(Transaction transaction) {
        return transaction.one("SELECT coalesce(current_schema(), '')", row -> row.getString(1));
    }

    private static String script() {
        try (InputStream file = Objects.requireNonNull(Schema.class.getResourceAsStream("/" + FILE))) {
            return new String(file.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static StoreException problem(String reason) {
        return new StoreException(StoreException.Kind.ERROR, reason);
    }
}

package dev.ratelimit.internal.config;

import dev.ratelimit.internal.text.Setting;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Where buckets live.
 *
 * @param unnamed whether the key prefix is the one that every application without a name gets
 */
public record StoreSettings(
        Setting type,
        Optional<Setting> url,
        Postgres postgres,
        Duration timeout,
        String keyPrefix,
        boolean unnamed,
        long maxBuckets) {

    /** These often name a variable that only production has, so whatever runs without a shared store leaves them empty. */
    public static final List<String> CONNECTIONS = List.of(
            "ratelimit.redis.url",
            "ratelimit.postgres.url",
            "ratelimit.postgres.username",
            "ratelimit.postgres.password");

    private static final Pattern NOT_IN_PREFIX = Pattern.compile("[^\\w:.@/-]");

    public enum Type {
        AUTO,
        MEMORY,
        REDIS,
        POSTGRES,
        PROXY_MANAGER
    }

    /** What is left out is empty. */
    public record Postgres(String url, String username, String password, String schema, boolean initializeSchema) {

        static Postgres read(PropertyTree properties) {
            String schema = properties
                    .get("postgres.schema", "ratelimit")
                    .matching(
                            "(?!pg_)[a-z_][a-z0-9_]{0,62}",
                            "Use up to 63 small letters, digits and _, and begin with neither a digit nor pg_.");
            return new Postgres(
                    verbatim(properties, "postgres.url").strip(),
                    verbatim(properties, "postgres.username").strip(),
                    verbatim(properties, "postgres.password"),
                    schema,
                    properties.get("postgres.initialize-schema", "true").flag());
        }

        private static String verbatim(PropertyTree properties, String name) {
            return String.join(",", properties.get(name, "").values());
        }

        /** Leaves out the password, and the URL, which may hold one. */
        @Override
        public String toString() {
            return schema;
        }
    }

    static StoreSettings read(PropertyTree properties, String application) {
        Setting type = properties.get("store", "auto");
        boolean postgres = type.choice(Type.class) == Type.POSTGRES;
        Duration redisTimeout = timeout(properties.get("redis.timeout", "100ms"));
        Duration postgresTimeout = timeout(properties.get("postgres.timeout", "250ms"));
        Setting redisPrefix = properties.get(
                "redis.key-prefix",
                "rl:"
                        + NOT_IN_PREFIX
                                .matcher(application)
                                .replaceAll(other ->
                                        "@" + Integer.toHexString(other.group().codePointAt(0))));
        Setting prefix =
                properties.get("postgres.key-prefix").filter(own -> postgres).orElse(redisPrefix);
        // Braces would change the Cluster slot, and glob characters what resetAll deletes.
        if (NOT_IN_PREFIX.matcher(prefix.text()).find()) {
            throw prefix.invalid("Use only ASCII letters, digits and _ : . @ / -");
        }
        return new StoreSettings(
                type,
                // Empty, as from ${REDIS_URL:}, is the same as left out.
                properties
                        .get("redis.url")
                        .filter(url -> !String.join("", url.values()).isBlank()),
                Postgres.read(properties),
                postgres ? postgresTimeout : redisTimeout,
                prefix.text(),
                prefix.layer() == Setting.Layer.DEFAULT && (application.isBlank() || application.equals("application")),
                properties.get("memory.max-buckets", "100000").number(1, 1_000_000_000));
    }

    private static Duration timeout(Setting setting) {
        return setting.positive(Duration.ofMinutes(1), "Use at least 1ms.");
    }

    /** Leaves out the URL, which may hold a password. */
    @Override
    public String toString() {
        return type.text();
    }
}

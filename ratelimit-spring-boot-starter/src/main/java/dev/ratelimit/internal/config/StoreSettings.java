package dev.ratelimit.internal.config;

import dev.ratelimit.internal.text.Setting;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Where buckets live.
 *
 * @param unnamed whether the key prefix is the one that every application without a name gets
 */
public record StoreSettings(
        Setting type, Optional<Setting> url, Duration timeout, String keyPrefix, boolean unnamed, long maxBuckets) {

    private static final Pattern NOT_IN_PREFIX = Pattern.compile("[^\\w:.@/-]");

    public enum Type {
        AUTO,
        MEMORY,
        REDIS,
        PROXY_MANAGER
    }

    static StoreSettings read(PropertyTree properties, String application) {
        Setting timeout = properties.get("redis.timeout", "100ms");
        long millis = timeout.millis(Duration.ofMinutes(1));
        if (millis == 0) {
            throw timeout.invalid("Use at least 1ms.");
        }
        Setting prefix = properties.get(
                "redis.key-prefix",
                "rl:"
                        + NOT_IN_PREFIX
                                .matcher(application)
                                .replaceAll(other ->
                                        "@" + Integer.toHexString(other.group().codePointAt(0))));
        // Braces would change the Cluster slot, and glob characters what resetAll deletes.
        if (NOT_IN_PREFIX.matcher(prefix.text()).find()) {
            throw prefix.invalid("Use only ASCII letters, digits and _ : . @ / -");
        }
        Setting type = properties.get("store", "auto");
        type.choice(Type.class);
        return new StoreSettings(
                type,
                // Empty, as from ${REDIS_URL:}, is the same as left out.
                properties
                        .get("redis.url")
                        .filter(url -> !String.join("", url.values()).isBlank()),
                Duration.ofMillis(millis),
                prefix.text(),
                prefix.layer() == Setting.Layer.DEFAULT && (application.isBlank() || application.equals("application")),
                properties.get("memory.max-buckets", "100000").number(1, 1_000_000_000));
    }

    /** Leaves out the URL, which may hold a password. */
    @Override
    public String toString() {
        return type.text();
    }
}

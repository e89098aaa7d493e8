package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.List;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * Where Redis is and how to log in, whichever source said so.
 *
 * @param nodes those to connect to first, as {@code HOST:PORT}
 * @param tls null for plain text
 * @param sentinel set for {@link Topology#SENTINEL} alone
 */
public record RedisTarget(
        Topology topology,
        List<String> nodes,
        int database,
        Login login,
        @Nullable Tls tls,
        @Nullable Sentinel sentinel) {

    public static final int DEFAULT_PORT = 6379;
    static final String HOST_FORM = "[\\w.-]+|\\[[\\p{XDigit}:.]+]";
    private static final Pattern NODE_FORM = Pattern.compile("(?:" + HOST_FORM + "):\\d{1,5}");

    public enum Topology {
        SINGLE(""),
        SENTINEL("Sentinel at "),
        CLUSTER("Redis Cluster at "),
        MASTER_REPLICA("the master among ");

        private final String introduction;

        Topology(String introduction) {
            this.introduction = introduction;
        }
    }

    /** An empty name or password is the same as none. */
    public record Login(@Nullable String username, @Nullable String password) {
        public Login {
            username = username == null || username.isEmpty() ? null : username;
            password = password == null || password.isEmpty() ? null : password;
        }

        @Override
        public String toString() {
            return String.valueOf(username);
        }
    }

    /** Without certificates, it trusts what the JVM trusts. */
    public record Tls(@Nullable Certificates certificates, boolean verifyHostname) {}

    @SuppressWarnings("ArrayRecordComponent") // Never compared, and Redisson wants arrays.
    public record Certificates(
            TrustManagerFactory trusted,
            KeyManagerFactory own,
            String @Nullable [] ciphers,
            String @Nullable [] protocols) {}

    public record Sentinel(String master, Login login) {}

    public RedisTarget {
        nodes = nodes.stream().map(RedisTarget::bracketed).toList();
        if (!nodes.stream().allMatch(NODE_FORM.asMatchPredicate())) {
            throw new InvalidSettingException(
                    "spring.data.redis names a host or node that is not an address.",
                    "Write a host alone, and nodes as HOST:PORT.");
        }
    }

    String[] addresses() {
        return nodes.stream()
                .map(node -> (tls == null ? "redis://" : "rediss://") + node)
                .toArray(String[]::new);
    }

    /** Safe to log. */
    @Override
    public String toString() {
        return topology.introduction + String.join(", ", addresses());
    }

    /** Boot also takes an IPv6 address without its brackets. */
    private static String bracketed(String node) {
        int colon = node.lastIndexOf(':');
        String host = node.substring(0, Math.max(0, colon)).strip();
        String port = node.substring(colon + 1).strip();
        return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
    }
}

package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Causes;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.redisson.client.RedisConnectionException;
import org.redisson.client.RedisNodeNotFoundException;
import org.redisson.client.RedisOutOfMemoryException;
import org.redisson.client.RedisRedirectException;
import org.redisson.client.RedisWrongPasswordException;
import org.redisson.client.WriteRedisConnectionException;

/** Says why Redis failed, in words of our own: Redisson's messages hold keys, arguments and addresses. */
final class RedisErrors {

    private static final Pattern REFUSED_LOGIN = Pattern.compile("^(?:WRONGPASS|NOAUTH|ERR AUTH|ERR invalid password)");
    private static final Pattern ERROR_CODE = Pattern.compile(
            "^(NOPERM|OOM|READONLY|CLUSTERDOWN|LOADING|BUSY|MISCONF|NOREPLICAS|MASTERDOWN|CROSSSLOT|ERR DB)\\b");

    // Redis 6 wraps the code of an error that a script runs into.
    private static final Pattern WRAPPED = Pattern.compile("^ERR Error running script .*?: ?-(?=[A-Z]{3})");
    private static final String READ_ONLY = "Redis is a read-only replica";
    private static final String LOST = "the connection was lost";
    private static final String TLS = "the TLS handshake failed";
    private static final String DENIED = "the Redis user lacks a permission";
    // These can strike in the middle of a script, or after it. The other reasons stop it before its first write.
    private static final Set<String> MAY_HAVE_RUN = Set.of(LOST, TLS, DENIED);

    private RedisErrors() {}

    static StoreException explain(Throwable failure) {
        return Causes.of(failure)
                .map(RedisErrors::reason)
                .filter(Objects::nonNull)
                .findFirst()
                .map(reason -> new StoreException(StoreException.Kind.ERROR, reason))
                .map(known -> MAY_HAVE_RUN.contains(known.reason()) ? known : known.asUnapplied())
                .orElseGet(() -> StoreException.of(failure));
    }

    static boolean isReadOnly(Throwable failure) {
        return explain(failure).reason().equals(READ_ONLY);
    }

    private static @Nullable String reason(Throwable cause) {
        String message = WRAPPED.matcher(String.valueOf(cause.getMessage())).replaceFirst("");
        Matcher code = ERROR_CODE.matcher(message);
        if (cause instanceof RedisWrongPasswordException
                || REFUSED_LOGIN.matcher(message).find()) {
            return "the user name or password is wrong or missing";
        } else if (cause instanceof RedisOutOfMemoryException) {
            return "Redis is out of memory";
        } else if (cause instanceof RedisRedirectException || message.startsWith("MOVED redirection loop")) {
            return "the node redirects elsewhere; a Cluster is configured with spring.data.redis.cluster.nodes";
        } else if (cause instanceof UnknownHostException) {
            return "the host name is unknown";
        } else if (cause instanceof ConnectException) {
            return "nothing accepts connections at that address";
        } else if (cause instanceof SSLException) {
            return TLS;
        } else if (cause instanceof WriteRedisConnectionException || cause instanceof ClosedChannelException) {
            return LOST;
        } else if (cause instanceof RedisNodeNotFoundException) {
            return "no master is known for some keys";
        } else if (cause instanceof RedisConnectionException && cause.getCause() == null) {
            return "no connection could be made";
        } else if (!code.find()) {
            return null;
        }
        return switch (code.group(1)) {
            case "READONLY" -> READ_ONLY;
            case "NOPERM" -> DENIED;
            case "ERR DB" -> "that database does not exist";
            default -> "Redis answered " + code.group(1);
        };
    }
}

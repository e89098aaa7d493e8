package dev.ratelimit.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.redis.RedisTarget.Login;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.net.URLDecoder;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A {@code redis://} or {@code rediss://} URL. No message shows it, since it may hold a password. */
public record RedisUrl(boolean tls, Login login, String node, int database) {

    // Not java.net.URI, which refuses underscores in hosts and the characters that people leave unescaped in passwords.
    private static final Pattern FORM = Pattern.compile(
            "(rediss?)://(?:(?:([^:]*):)?(.*)@)?(" + RedisTarget.HOST_FORM + ")(?::(\\d{1,5}))?(?:/(\\d{1,4})?)?",
            Pattern.CASE_INSENSITIVE);

    public static RedisUrl parse(String url, String property) {
        Matcher parts = FORM.matcher(url.strip());
        boolean matches = parts.matches();
        int port = matches && parts.group(5) != null ? Integer.parseInt(parts.group(5)) : RedisTarget.DEFAULT_PORT;
        if (!matches || port == 0 || port > 65_535) {
            throw new InvalidSettingException(
                    property + " is not a Redis URL.",
                    "Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS.");
        }
        return new RedisUrl(
                parts.group(1).equalsIgnoreCase("rediss"),
                new Login(decoded(parts.group(2)), decoded(parts.group(3))),
                parts.group(4) + ":" + port,
                parts.group(6) == null ? 0 : Integer.parseInt(parts.group(6)));
    }

    /** Boot ignores a query and a fragment. A {@code ?} or {@code #} in what is not yet a whole URL is a password's. */
    public static RedisUrl parseIgnoringQuery(String url, String property) {
        String beforeQuery = url.strip().split("[?#]", 2)[0];
        boolean endsInHost = beforeQuery.matches(".*(:\\d+|/\\d*)")
                || !url.substring(beforeQuery.length()).contains("@");
        return parse(endsInHost && FORM.matcher(beforeQuery).matches() ? beforeQuery : url, property);
    }

    public RedisTarget target() {
        return new RedisTarget(
                RedisTarget.Topology.SINGLE,
                List.of(node),
                database,
                login,
                tls ? new RedisTarget.Tls(null, true) : null,
                null);
    }

    private static @Nullable String decoded(@Nullable String text) {
        // A plus is no space here, and a percent sign that begins no escape stands for itself.
        return text == null
                ? null
                : URLDecoder.decode(
                        text.replaceAll("%(?!\\p{XDigit}{2})", "%25").replace("+", "%2B"), UTF_8);
    }
}

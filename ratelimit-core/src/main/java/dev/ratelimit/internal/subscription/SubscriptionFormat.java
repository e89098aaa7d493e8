package dev.ratelimit.internal.subscription;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.Subscription;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A subscription as instances share it: form-encoded, as in {@code plan=paid&limit.search=50%2Fs}. */
final class SubscriptionFormat {
    private static final String LIMIT = "limit.";

    private SubscriptionFormat() {}

    static String encode(Subscription subscription) {
        StringJoiner text = new StringJoiner("&").add(pair("plan", subscription.plan()));
        subscription.renewal().ifPresent(renewal -> text.add(pair("renewal", renewal.toString())));
        subscription.account().ifPresent(account -> text.add(pair("account", account)));
        subscription.limits().forEach((rule, limit) -> text.add(pair(LIMIT + rule, limit)));
        return text.toString();
    }

    /** Empty if the text is damaged. Fields that a later release adds are passed over. */
    static Optional<Subscription> decode(String text) {
        try {
            Map<String, String> values = Stream.of(text.split("&"))
                    .map(pair -> pair.split("=", 2))
                    .collect(Collectors.toMap(
                            pair -> URLDecoder.decode(pair[0], UTF_8), pair -> URLDecoder.decode(pair[1], UTF_8)));
            Subscription subscription = Subscription.of(Objects.requireNonNull(values.get("plan")))
                    .inAccount(values.get("account"))
                    .renewingFrom(values.containsKey("renewal") ? Instant.parse(values.get("renewal")) : null);
            for (Map.Entry<String, String> value : values.entrySet()) {
                if (value.getKey().startsWith(LIMIT)) {
                    subscription = subscription.withLimit(value.getKey().substring(LIMIT.length()), value.getValue());
                }
            }
            return Optional.of(subscription);
        } catch (RuntimeException damaged) {
            return Optional.empty();
        }
    }

    private static String pair(String name, String value) {
        return URLEncoder.encode(name, UTF_8) + "=" + URLEncoder.encode(value, UTF_8);
    }
}

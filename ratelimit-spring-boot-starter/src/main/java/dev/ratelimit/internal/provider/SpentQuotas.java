package dev.ratelimit.internal.provider;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Reads when a provider's quotas that have nothing left are renewed. */
final class SpentQuotas {

    // Such as x-ratelimit-reset, x-ratelimit-reset-tokens and anthropic-ratelimit-requests-reset.
    private static final Pattern RESET_HEADER = Pattern.compile("rate-?limit.*-reset");
    private static final Pattern ZERO = Pattern.compile("0+(\\.0+)?");

    // The IETF's drafts have used each of these names.
    private static final Pattern NOTHING_LEFT = Pattern.compile("\\b(?:a|r|remaining)=0+(?![\\d.])");
    private static final Pattern WINDOW = Pattern.compile("\\b(?:w|t|reset)=(\\d++)");
    private static final Pattern QUOTED = Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|:[^:]*+:");
    private static final Pattern NEXT_POLICY = Pattern.compile(",(?!\\s*+\\w++=)");

    private SpentQuotas() {}

    /**
     * The longest of those waits, or null if there is none.
     *
     * @param tooMany whether the provider has said that some quota is spent, even if no header says which
     */
    static @Nullable Duration in(HttpHeaders headers, boolean tooMany, Instant now) {
        List<@Nullable Duration> waits = new ArrayList<>();
        headers.forEach((anyCase, values) -> {
            String name = anyCase.toLowerCase(Locale.ROOT);
            if (name.equals("ratelimit")) {
                String policies = QUOTED.matcher(String.join(",", values)).replaceAll("");
                NEXT_POLICY.splitAsStream(policies).forEach(policy -> waits.add(ifSpent(policy, headers, now)));
            } else if (RESET_HEADER.matcher(name).find()) {
                String left = RetryAfter.header(headers, name.replace("reset", "remaining"));
                if (left.isEmpty() ? tooMany : ZERO.matcher(left).matches()) {
                    waits.add(RetryAfter.reset(RetryAfter.header(headers, name), headers, now));
                }
            }
        });
        List<Duration> known = waits.stream().filter(Objects::nonNull).toList();
        if (!known.isEmpty()) {
            return Collections.max(known);
        }
        // A call can need more tokens than are left.
        return tooMany ? RetryAfter.reset(RetryAfter.header(headers, "x-ratelimit-reset-tokens"), headers, now) : null;
    }

    private static @Nullable Duration ifSpent(String policy, HttpHeaders headers, Instant now) {
        Matcher window = WINDOW.matcher(policy);
        return NOTHING_LEFT.matcher(policy).find() && window.find()
                ? RetryAfter.reset(window.group(1), headers, now)
                : null;
    }
}

package dev.ratelimit.internal.http;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.config.Settings.ResponseSettings.Style;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.text.Periods;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** The headers that tell a caller where they stand. */
public final class LimitHeaders {

    // Of a structured field.
    private static final long LARGEST_INTEGER = 999_999_999_999_999L;
    private static final String LIMIT = "X-RateLimit-Limit";
    private static final String REMAINING = "X-RateLimit-Remaining";
    private static final String RESET = "X-RateLimit-Reset";
    private static final String IETF_POLICY = "RateLimit-Policy";
    private static final String IETF_STATE = "RateLimit";

    // The figure in X-RateLimit-Remaining, and each policy's in RateLimit under any of the drafts.
    private static final Pattern LEFT = Pattern.compile("(?:^|\\b(?:a|r|remaining)=)(\\d{1,18}+)(?![\\d.])");

    private final boolean prefixed;
    private final boolean ietf;
    private final boolean draft12;
    private final long jitterMillis;
    private final Clock clock;
    private final List<String> figures = new ArrayList<>();
    private final String names;
    private volatile boolean keepsStricter;

    /** The headers of a response. */
    public interface Target {

        boolean has(String name);

        Collection<String> lines(String name);

        /** Null removes it. */
        void set(String name, @Nullable String value);
    }

    public LimitHeaders(Set<Style> styles, long jitterMillis, Clock clock) {
        prefixed = styles.contains(Style.X_RATELIMIT);
        draft12 = styles.contains(Style.IETF_DRAFT_12);
        ietf = draft12 || styles.contains(Style.IETF_DRAFT_11);
        this.jitterMillis = jitterMillis;
        this.clock = clock;
        if (prefixed) {
            figures.addAll(List.of(LIMIT, REMAINING, RESET));
        }
        if (ietf) {
            figures.addAll(List.of(IETF_STATE, IETF_POLICY));
        }
        names = HttpHeaders.RETRY_AFTER + (figures.isEmpty() ? "" : ", " + String.join(", ", figures));
    }

    /** For a proxy: where a backend's reply shows less left than we would, its figures are those that the caller needs. */
    public void keepStricterFigures() {
        keepsStricter = true;
    }

    public void write(Decision decision, int status, Target response) {
        if (!decision.allowed()) {
            writeRetryAfter(decision, ThreadLocalRandom.current().nextLong(jitterMillis + 1), response::set);
        }
        // An application may throw a decision of its own making, which has no buckets to describe.
        RuleDecision deciding = RuleDecision.deciding(decision);
        if (deciding == null) {
            return;
        }
        if (prefixed && !isStricter(response, REMAINING, deciding)) {
            writeX(deciding, response);
        }
        // The drafts advise against them on a redirect, where they could keep a client from following it.
        if (ietf && status / 100 != 3) {
            if (!isStricter(response, IETF_STATE, deciding)) {
                writeIetf(decision, response);
            }
        } else if (ietf && response.has(IETF_STATE)) {
            // They were written before the status was known.
            response.set(IETF_STATE, null);
            response.set(IETF_POLICY, null);
        }
    }

    public static void writeRetryAfter(Decision refusal, long jitterMillis, BiConsumer<String, String> response) {
        long millis = refusal.retryAfter().toMillis();
        if (millis < Reading.FOREVER_MILLIS) {
            // Rounded up, and never zero: told "0", a client retries at once.
            response.accept(
                    HttpHeaders.RETRY_AFTER, Long.toString(Math.max(1, Periods.seconds(millis + jitterMillis))));
        }
    }

    /** Lets a browser read the headers, if the application has let it read the response. */
    public void expose(Target response) {
        if (response.has(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN)) {
            String exposed = String.join(", ", response.lines(HttpHeaders.ACCESS_CONTROL_EXPOSE_HEADERS));
            if (!exposed.contains(names)) {
                response.set(
                        HttpHeaders.ACCESS_CONTROL_EXPOSE_HEADERS, exposed.isEmpty() ? names : exposed + ", " + names);
            }
        }
    }

    /** Whether this header is one in which the configured styles give a limit's figures. */
    public boolean givesFigures(String header) {
        return figures.stream().anyMatch(header::equalsIgnoreCase);
    }

    private boolean isStricter(Target response, String header, Decision ours) {
        return keepsStricter
                && response.has(header)
                && response.lines(header).stream()
                        .flatMap(line -> LEFT.matcher(line).results())
                        .anyMatch(left -> Long.parseLong(left.group(1)) < ours.remaining());
    }

    private void writeX(RuleDecision result, Target response) {
        boolean counted = !result.charges().isEmpty();
        if (result.limit() < Long.MAX_VALUE) {
            response.set(LIMIT, Long.toString(result.limit()));
        }
        if (counted || result.limit() == 0) {
            response.set(REMAINING, Long.toString(result.remaining()));
        }
        if (counted) {
            response.set(RESET, Long.toString(Periods.seconds(result.fullAtMillis(clock))));
        }
    }

    private void writeIetf(Decision decision, Target response) {

        StringJoiner policies = new StringJoiner(", ");
        StringJoiner states = new StringJoiner(", ");
        for (Decision each : decision.results()) {
            RuleDecision result = (RuleDecision) each;
            for (int i = 0; i < result.charges().size(); i++) {
                BucketSpec spec = result.charges().get(i).spec();
                Reading reading = result.readings().get(i);
                String name = '"'
                        + result.rule()
                        + (result.charges().size() == 1
                                ? ""
                                : "/" + spec.limit().period())
                        + '"';
                policies.add(name + policy(spec));
                long span = spanMillis(spec, reading);
                long shown = decision.allowed()
                        ? span
                        : Math.min(span, decision.retryAfter().toMillis());
                states.add(name
                        + (draft12 ? ";a=" : ";r=")
                        + Math.min(reading.remaining(), LARGEST_INTEGER)
                        + (draft12 ? ";w=" : ";t=")
                        + Periods.seconds(shown));
            }
        }
        if (policies.length() > 0) {
            response.set(IETF_POLICY, policies.toString());
            response.set(IETF_STATE, states.toString());
        }
    }

    private String policy(BucketSpec spec) {
        Limit limit = spec.limit();
        return switch (limit.kind()) {
            case CONCURRENT -> ";q=" + limit.count() + ";qu=\"concurrent-requests\"";
            case MONTH -> {
                Months.Around month = spec.months().around(clock.millis());
                yield ";q=" + Math.min(limit.count(), LARGEST_INTEGER) + ";w="
                        + Periods.seconds(month.end() - month.start());
            }
            case RATE -> {
                // A policy's window is whole seconds, so 1/100ms is announced as 10 in one second.
                long window = Periods.seconds(limit.periodMillis());
                yield ";q=" + Math.max(1, limit.count() * window * 1000 / limit.periodMillis()) + ";w=" + window;
            }
        };
    }

    /** The time over which a client may spend what is left without exceeding the policy's rate. */
    private static long spanMillis(BucketSpec spec, Reading reading) {
        if (!reading.fits()) {
            return reading.waitMillis();
        }
        if (spec.limit().kind() != Limit.Kind.RATE
                || (spec.algorithm() == Algorithm.FIXED_WINDOW && reading.resetMillis() > 0)) {
            return reading.resetMillis();
        }
        return Math.max(
                1,
                spec.limit().periodMillis()
                        * Math.max(1, reading.remaining())
                        / spec.limit().count());
    }
}

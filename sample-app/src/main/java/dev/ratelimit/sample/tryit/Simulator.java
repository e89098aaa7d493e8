package dev.ratelimit.sample.tryit;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.offline.OfflineLimiter;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.sample.tryit.Simulation.Lane;
import dev.ratelimit.sample.tryit.Simulation.Span;
import dev.ratelimit.sample.tryit.Simulation.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Sends one client's traffic through the real engine, once for each algorithm, on a clock that never waits. */
final class Simulator {

    private static final String RULE = "api";
    private static final Client CLIENT = Client.of("visitor");
    private static final String ONE_RATE = "Write a count and a period, such as 60/min, 5/10s or 5/s burst 10.";

    // Traffic is in proportion to the count, so this bounds the work: a flood is 1,200 requests for each algorithm.
    private static final int LARGEST_COUNT = 100;
    private static final int LONGEST_TEXT = 60;
    private static final long SHORTEST_PERIOD = Duration.ofSeconds(1).toMillis();
    // The leaky bucket's max-wait is one period, and can be no longer than this.
    private static final long LONGEST_PERIOD = Duration.ofHours(1).toMillis();

    private Simulator() {}

    /** @throws InvalidSettingException if the text is no limit, or is beyond the simulator's bounds */
    static Simulation run(String limitText, Traffic traffic) {
        Limit limit = parse(limitText);
        List<Lane> lanes = Algorithm.FOR_RATES.stream()
                .map(algorithm -> lane(algorithm, limit, traffic))
                .toList();
        return new Simulation(limit.periodMillis(), traffic.arrivals(limit), traffic.outage(limit), lanes);
    }

    /** The parser's own messages are about configuration files, and offer forms that the simulator does not take. */
    private static Limit parse(String text) {
        if (text.length() > LONGEST_TEXT) {
            throw new InvalidSettingException("That is too long.", "Use at most " + LONGEST_TEXT + " characters.");
        }
        List<Limit> limits;
        try {
            limits = LimitsParser.parse(new Setting("Limit", Setting.Layer.LIVE, text))
                    .each();
        } catch (InvalidSettingException e) {
            throw new InvalidSettingException(
                    text.isBlank() ? "There is no limit yet." : "'" + text + "' is not a rate.", ONE_RATE);
        }
        if (limits.size() != 1 || limits.get(0).kind() != Limit.Kind.RATE) {
            throw new InvalidSettingException("A rule can have that, but the simulator takes one rate.", ONE_RATE);
        }
        Limit limit = limits.get(0);
        if (Math.max(limit.count(), limit.capacity()) > LARGEST_COUNT) {
            throw new InvalidSettingException(
                    "That is too many to draw.", "Use a count and a burst of at most " + LARGEST_COUNT + ".");
        }
        if (limit.periodMillis() < SHORTEST_PERIOD || limit.periodMillis() > LONGEST_PERIOD) {
            throw new InvalidSettingException("The simulator cannot draw that period.", "Use one from 1s to 1h.");
        }
        return limit;
    }

    private static Lane lane(Algorithm algorithm, Limit asked, Traffic traffic) {
        Limit limit = algorithm.isWindow() ? new Limit(asked.count(), asked.periodMillis(), asked.count()) : asked;
        Map<String, String> rule = new LinkedHashMap<>();
        rule.put("limit", limit.toString());
        rule.put("algorithm", Names.of(algorithm));
        if (algorithm == Algorithm.LEAKY_BUCKET) {
            rule.put("max-wait", Periods.format(limit.periodMillis()));
        }
        if (traffic.onStoreFailure != null) {
            rule.put("on-store-failure", Names.of(traffic.onStoreFailure));
        }
        return new Lane(Names.of(algorithm), rule, steps(rule, limit, traffic), !limit.equals(asked));
    }

    private static List<Step> steps(Map<String, String> rule, Limit limit, Traffic traffic) {
        Map<String, String> properties = new HashMap<>();
        rule.forEach((field, value) -> properties.put("ratelimit.rules." + RULE + "." + field, value));
        VirtualClock clock = new VirtualClock(limit.periodMillis());
        Span outage = traffic.outage(limit);
        OfflineLimiter limiter =
                OfflineLimiter.of(properties, clock, () -> outage != null && outage.contains(clock.elapsed()));

        List<Step> steps = new ArrayList<>();
        Passes passes = new Passes(limit.periodMillis());
        for (long arrival : traffic.arrivals(limit)) {
            clock.moveTo(arrival);
            Decision decision = limiter.tryAcquire(RULE, CLIENT);
            if (decision.allowed()) {
                passes.add(arrival + limiter.delayMillis());
            }
            steps.add(new Step(
                    decision.allowed(),
                    decision.outcome(),
                    limiter.delayMillis(),
                    decision.remaining() == Long.MAX_VALUE ? null : decision.remaining(),
                    Periods.seconds(decision.retryAfter().toMillis()),
                    decision.degraded(),
                    passes.busiest()));
        }
        return steps;
    }
}

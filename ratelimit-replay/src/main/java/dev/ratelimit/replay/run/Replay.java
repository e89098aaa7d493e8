package dev.ratelimit.replay.run;

import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.replay.log.AccessLog;
import dev.ratelimit.replay.log.Request;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/** One pass over the log under one configuration. */
public final class Replay {

    private static final String MORE_HEAP = " Give Java a larger heap with -Xmx.";
    // A listed caller takes about 1 kB until the report is out, and the rest of the heap has other work.
    private static final int BYTES_FOR_EACH_LISTED = 8_000;

    private final Configuration configuration;
    private final AccessLog log;
    private final Application application;
    private final Gaps gaps;
    private final Timeline timeline;
    private final Map<String, RuleTally> tallies = new HashMap<>();
    private final BitSet refused = new BitSet();
    private int position;
    private long blocked;

    /** Each rule lists at most {@code mostListed} refused callers, or as many as fit in memory. */
    public Replay(Configuration configuration, AccessLog log, long mostListed) {
        this.configuration = configuration;
        this.log = log;
        application = new Application(configuration, List.of(this::decided));
        gaps = new Gaps(configuration, log);
        timeline = Timeline.over(log);
        CallerCounts.Room room = new CallerCounts.Room(Runtime.getRuntime().maxMemory() / 4);
        long fit = Runtime.getRuntime().maxMemory()
                / BYTES_FOR_EACH_LISTED
                / configuration.pathRules().size();
        for (Rule rule : configuration.rules().rules()) {
            tallies.put(
                    rule.id(),
                    new RuleTally(rule, new CallerCounts(room), Timeline.over(log), Math.min(mostListed, fit)));
        }
    }

    /** The listener hears what each request owes each rule that it meets, refused or not. */
    public Result run(Function<Key, String> label, BiConsumer<Request, RuleCharge> listener) {
        Arrivals arrivals = new Arrivals(configuration, log.parts(), application.limiter(), gaps);
        log.forEach("Replaying", request -> serve(request, arrivals, listener));
        application.endUntil(Long.MAX_VALUE);
        configuration
                .pathRules()
                .forEach(rule -> gaps.describe(rule, tally(rule).matched()));
        gaps.describeLog();
        return new Result(
                configuration.file(),
                refused.cardinality(),
                blocked,
                configuration.rules().rules().stream()
                        .map(rule -> tally(rule).result(label))
                        .toList(),
                timeline,
                bounds(),
                gaps.warnings(),
                notes(),
                refused);
    }

    private void serve(Request request, Arrivals arrivals, BiConsumer<Request, RuleCharge> listener) {
        timeline.addRequest(request.millis());
        application.advanceTo(request.millis());
        Arrivals.Arrival arrival = arrivals.of(request);
        if (arrival != null) {
            for (RuleCharge charge : arrival.charges()) {
                tally(charge.rule()).met(charge, request.millis());
                listener.accept(request, charge);
            }
            blocked += arrival.blocked() ? 1 : 0;
            if (!application.serve(arrival.limited(), request.durationMillis(), request.status())) {
                refused.set(position);
                timeline.addRefusal(request.millis());
            }
        }
        position++;
    }

    private void decided(RuleDecision decision) {
        // The block list refuses before any rule.
        if (!decision.rule().isEmpty()) {
            tally(decision.charge().rule()).decided(decision, application.millis());
        }
    }

    private RuleTally tally(Rule rule) {
        return Objects.requireNonNull(tallies.get(rule.id()));
    }

    private List<String> bounds() {
        List<String> bounds = new ArrayList<>();
        if (application.evictions() > 0) {
            bounds.add(String.format(
                            Locale.ROOT,
                            "Only %,d buckets fit in memory, so %,d of the least used were dropped early. Refusals may be too few.",
                            Application.MOST_BUCKETS,
                            application.evictions())
                    + MORE_HEAP);
        }
        if (application.endedEarly() > 0) {
            bounds.add(String.format(
                    Locale.ROOT,
                    "%s were ended early, because over %,d ran at once. Check the unit of the durations.",
                    Gaps.requests(application.endedEarly()),
                    Application.MOST_RUNNING));
        }
        configuration.pathRules().stream()
                .filter(rule -> tally(rule).overflowed())
                .forEach(rule -> bounds.add("Rule '" + rule.name()
                        + "' had more callers than fit in memory, so the later ones are missing from its figures for callers."
                        + MORE_HEAP));
        return bounds;
    }

    private List<String> notes() {
        List<String> notes = new ArrayList<>(gaps.notes());
        String pathless = configuration.rules().rules().stream()
                .filter(rule -> !rule.hasPath())
                .map(Rule::name)
                .collect(Collectors.joining(", "));
        if (!pathless.isEmpty()) {
            notes.add("Not replayed, since only annotations or code use them: " + pathless
                    + ". To try such a rule, give it a path in a copy of the file.");
        }
        if (!configuration.settings().enabled()) {
            notes.add("ratelimit.enabled is false. The rules were replayed as if it were true.");
        }
        return notes;
    }
}

package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The policy that the live entries make with the configured rules. Nothing here calls the store: {@link LiveEditor}
 * does that, and brings the results.
 *
 * <p>A temporary change ends by this instance's clock, when the policy is next read. The rules that follow it have been
 * compiled ahead, so that the request which finds it due only swaps them in.
 */
public final class LivePolicy implements Supplier<Policy> {

    private static final List<Kind> COMPILED = List.of(Kind.RULE, Kind.PLAN, Kind.SWITCHES);
    private static final int ENDS_COMPILED_AHEAD = 8;
    // It is never stored. It sorts after the fleet's field, and so lies above it.
    private static final String OWN_SWITCHES = Kind.SWITCHES.field("own");

    private final Executor background = Threads.bestEffort("rules", 1, 1);
    private final Entries entries = new Entries();
    private final ClientEntries clients = new ClientEntries();
    private final Clock clock;
    private final Consumer<RuleSet> onNewRules;
    private Layers ownSwitches = Layers.NONE;
    private Timeline timeline;
    private long installedAt = Long.MIN_VALUE;
    private volatile SwitchedRules rules;
    private volatile Policy policy;
    private volatile long nextEndMillis = Layers.FOR_EVER;
    private volatile boolean used;
    private volatile Consumer<RuleSet> preparation = rules -> {};

    /** The rules that apply from each time on. It says nothing about {@code untilMillis} or later. */
    private record Timeline(NavigableMap<Long, SwitchedRules> rules, long untilMillis) {

        static Timeline of(SwitchedRules first, Map<Long, Map<String, Entry>> leftAtEnds) {
            NavigableMap<Long, SwitchedRules> rules = new TreeMap<>(Map.of(Long.MIN_VALUE, first));
            for (Map.Entry<Long, Map<String, Entry>> left : leftAtEnds.entrySet()) {
                if (rules.size() > ENDS_COMPILED_AHEAD) {
                    return new Timeline(rules, left.getKey());
                }
                rules.put(
                        left.getKey(),
                        SwitchedRules.of(rules.lastEntry().getValue().overlay().after(left.getValue())));
            }
            return new Timeline(rules, Layers.FOR_EVER);
        }

        Timeline preparedBy(Consumer<RuleSet> preparation) {
            for (SwitchedRules each : rules.values()) {
                preparation.accept(each.inForce());
                preparation.accept(each.forOperators().rules());
            }
            return this;
        }

        SwitchedRules at(long millis) {
            return Objects.requireNonNull(rules.floorEntry(millis)).getValue();
        }

        long nextAfter(long millis) {
            return Objects.requireNonNullElse(rules.higherKey(millis), untilMillis);
        }
    }

    /** Tells {@code onNewRules} of each rule set, before any request can see it. */
    public LivePolicy(RuleCompiler compiler, RuleSet configured, Clock clock, Consumer<RuleSet> onNewRules) {
        this.clock = clock;
        this.onNewRules = onNewRules;
        rules = SwitchedRules.of(new Overlay(compiler, configured, Map.of(), Map.of()));
        timeline = Timeline.of(rules, Map.of());
        onNewRules.accept(configured);
        policy = clients.policy(rules);
    }

    /**
     * Gives it every rule set that a policy can have: those compiled so far, and later ones before any request sees
     * them.
     */
    public synchronized void prepareWith(Consumer<RuleSet> preparation) {
        this.preparation = preparation;
        timeline.preparedBy(preparation);
    }

    /** For a call or an operator. Asking for it has the store polled, so background work should not. */
    @Override
    public Policy get() {
        use();
        return policy;
    }

    /** The policy of requests for this starter's endpoints: the configured rules, and no change but the mode. */
    public Policy forOperators() {
        use();
        return rules.forOperators();
    }

    /** The rules without live changes. */
    public RuleSet configured() {
        return rules.overlay().configured;
    }

    /** The rules as they apply when the mode is to enforce. */
    public RuleSet rules() {
        endWhatIsDue();
        return rules.scaled();
    }

    public Switches switches() {
        endWhatIsDue();
        return rules.switches();
    }

    /** Replaces the configured rules, as when a bean made late brings annotations. */
    public synchronized void configure(RuleSet configured) {
        long now = expire();
        compile(rules.overlay().next(configured, compiledAt(now)), now);
        install(List.of(), now);
    }

    /** Why entries are not applied, by field. */
    public synchronized Map<String, String> problems() {
        Map<String, String> problems = new TreeMap<>(rules.overlay().problems);
        problems.putAll(clients.problems(clients.missingPlans(rules.scaled())));
        for (Kind kind : Kind.values()) {
            entries.of(kind).values().stream()
                    .filter(Entry::isDamaged)
                    .forEach(entry -> problems.put(entry.field(), entry.problem()));
        }
        return problems;
    }

    /** Damaged entries count. */
    public synchronized boolean has(Kind kind, String id) {
        return entries.get(kind.field(id)).exists();
    }

    /** What is left of an entry. */
    public synchronized Layers layers(Kind kind, String id) {
        return entries.get(kind.field(id)).layers().at(clock.millis());
    }

    /** This instance's own mode and scale, which lie above the fleet's. */
    public synchronized Layers ownSwitches() {
        return ownSwitches.at(clock.millis());
    }

    synchronized void setOwnSwitches(Layers layers) {
        long now = expire();
        ownSwitches = layers;
        update(List.of(), now);
    }

    /** Runs the work while nothing changes. */
    synchronized <T> T inspect(Function<Preview, T> work) {
        long now = expire();
        return work.apply(new Preview(entries, clients, rules.overlay(), now));
    }

    /** Whether anyone has asked for the policy since this was last called. */
    boolean wasUsed() {
        boolean was = used;
        used = false;
        return was;
    }

    /** Brings the copy up to date, and says what differed. */
    synchronized List<Entry.Change> apply(OverrideStore.Update update) {
        long now = expire();
        List<Entry.Change> changes = entries.apply(update, now);
        update(changes, now);
        return changes;
    }

    void endWhatIsDue() {
        if (nextEndMillis != Layers.FOR_EVER && clock.millis() >= nextEndMillis) {
            expire();
        }
    }

    private void use() {
        // Read first, so that requests do not all write to the same memory.
        if (!used) {
            used = true;
        }
        endWhatIsDue();
    }

    /** Ends what is due, and gives the time by which it went. */
    private synchronized long expire() {
        long now = clock.millis();
        if (now >= nextEndMillis) {
            ownSwitches = ownSwitches.at(now);
            List<Entry.Change> changes = entries.expire(now);
            ChangeLog.ended(changes);
            if (now >= timeline.untilMillis()) {
                // The clock has jumped past all that was compiled. Ending late would be worse than this wait.
                compile(rules.overlay().after(compiledAt(now)), now);
            }
            boolean movesOn = timeline.nextAfter(installedAt) <= now;
            install(changes, now);
            if (movesOn && timeline.nextAfter(now) != Layers.FOR_EVER) {
                background.execute(this::compileFurther);
            }
        }
        return now;
    }

    private void update(List<Entry.Change> changes, long now) {
        // The changes do not tell: one may lie beneath a temporary change, and differ only later.
        Map<String, Entry> wanted = compiledAt(now);
        if (!wanted.equals(rules.overlay().entries)) {
            compile(rules.overlay().next(configured(), wanted), now);
        }
        install(changes, now);
    }

    private void compile(Overlay overlay, long now) {
        timeline = Timeline.of(SwitchedRules.of(overlay), leftAtEnds(now)).preparedBy(preparation);
        installedAt = now;
    }

    /** Compiles without the lock, which a request takes when the next change is due. */
    @SuppressWarnings("ReferenceEquality") // An edit meanwhile has made a timeline of its own.
    private void compileFurther() {
        Timeline before;
        SwitchedRules first;
        Map<Long, Map<String, Entry>> leftAtEnds;
        synchronized (this) {
            leftAtEnds = leftAtEnds(expire());
            before = timeline;
            first = rules;
        }
        Timeline further = Timeline.of(first, leftAtEnds).preparedBy(preparation);
        synchronized (this) {
            if (timeline == before) {
                timeline = further;
            }
        }
    }

    /** For one more end than is compiled ahead, since that one ends the timeline. */
    private Map<Long, Map<String, Entry>> leftAtEnds(long now) {
        Map<Long, Map<String, Entry>> left = new TreeMap<>();
        LongStream.concat(entries.ends(COMPILED), ownSwitches.at(now).ends())
                .sorted()
                .distinct()
                .limit(ENDS_COMPILED_AHEAD + 1)
                .forEach(end -> left.put(end, compiledAt(end)));
        return left;
    }

    /** The entries that make the rules at that time. */
    private Map<String, Entry> compiledAt(long millis) {
        Map<String, Entry> all = entries.at(millis, List.of(Kind.RULE, Kind.PLAN));
        Stream.of(entries.get(Switches.FIELD).at(millis), Entry.of(OWN_SWITCHES, ownSwitches.at(millis)))
                .filter(Entry::exists)
                .forEach(switches -> all.put(switches.field(), switches));
        return all;
    }

    /** Puts the changes and the timeline's rules in force, and logs new problems. */
    @SuppressWarnings("ReferenceEquality") // Rules that did not change are the same object.
    private void install(List<Entry.Change> changes, long now) {
        SwitchedRules before = rules;
        // What has ended stays so if the clock is set back.
        installedAt = Math.max(installedAt, now);
        SwitchedRules next = timeline.at(installedAt);
        Map<String, String> problems = new TreeMap<>(next.overlay().problems);
        problems.entrySet().removeAll(before.overlay().problems.entrySet());
        List<String> alreadyMissing = clients.missingPlans(before.scaled());
        for (Entry.Change change : changes) {
            Entry entry = change.after();
            if (entry.problem() != null) {
                // Its last good value stays in force.
                problems.put(entry.field(), entry.problem());
            } else {
                clients.apply(entry);
            }
        }
        if (next != before) {
            onNewRules.accept(next.overlay().rules());
            rules = next;
        }
        policy = clients.policy(next);
        nextEndMillis = Math.min(entries.nextEndMillis(), timeline.nextAfter(installedAt));

        ChangeLog.switched(before.switches(), next.switches());
        problems.putAll(clients.problems(clients.missingPlans(next.scaled()).stream()
                .filter(plan -> !alreadyMissing.contains(plan))
                .toList()));
        ChangeLog.notApplied(problems);
    }
}

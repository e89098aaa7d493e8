package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.util.HashMap;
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
import org.jspecify.annotations.Nullable;

/**
 * The policy that the live entries make with the configured rules. Nothing here calls the store: {@link LiveEditor}
 * does that, and brings the results. A temporary change ends by this instance's clock, when the policy is next read.
 * The rules that follow it have been compiled ahead, so that the request which finds it due only swaps them in.
 */
public final class LivePolicy implements Supplier<Policy> {

    private static final String SWITCHES = Kind.SWITCHES.field(Switches.ID);

    private static final List<Kind> COMPILED = List.of(Kind.RULE, Kind.PLAN, Kind.SWITCHES);
    private static final int ENDS_COMPILED_AHEAD = 8;

    private final Executor background = Threads.bestEffort("rules", 1, 1);
    private final StoredEntries entries = new StoredEntries();
    private final ClientEntries clients = new ClientEntries();
    private final Clock clock;
    private final Consumer<RuleSet> onNewRules;
    private Map<String, String> fleetSwitches = Map.of();
    private Layers ownSwitches = Layers.NONE;
    private Timeline timeline;
    private long installedAt = Long.MIN_VALUE;
    private volatile SwitchedRules rules;
    private volatile Policy policy;
    private volatile long nextEndMillis = Layers.FOR_EVER;
    private volatile boolean used;

    /** The rules that apply from each time on. It says nothing about {@code untilMillis} or later. */
    private record Timeline(NavigableMap<Long, SwitchedRules> rules, long untilMillis) {

        static Timeline of(SwitchedRules first, List<Stage> stages) {
            NavigableMap<Long, SwitchedRules> rules = new TreeMap<>(Map.of(Long.MIN_VALUE, first));
            SwitchedRules last = first;
            for (Stage stage : stages) {
                if (rules.size() > ENDS_COMPILED_AHEAD) {
                    return new Timeline(rules, stage.fromMillis);
                }
                last = last.changedTo(last.overlay().after(stage.rulesAndPlans), stage.switches);
                rules.put(stage.fromMillis, last);
            }
            return new Timeline(rules, Layers.FOR_EVER);
        }

        SwitchedRules at(long millis) {
            return Objects.requireNonNull(rules.floorEntry(millis)).getValue();
        }

        long nextAfter(long millis) {
            return Objects.requireNonNullElse(rules.higherKey(millis), untilMillis);
        }
    }

    /** What is left when a temporary change ends. */
    private record Stage(long fromMillis, Map<String, Entry> rulesAndPlans, Switches switches) {}

    /** Tells {@code onNewRules} of each rule set, before any request can see it. */
    public LivePolicy(RuleCompiler compiler, RuleSet configured, Clock clock, Consumer<RuleSet> onNewRules) {
        this.clock = clock;
        this.onNewRules = onNewRules;
        rules = SwitchedRules.of(
                new Overlay(compiler, configured, configured, Map.of(), Map.of(), Map.of()), Switches.NORMAL);
        timeline = Timeline.of(rules, List.of());
        onNewRules.accept(configured);
        policy = clients.policy(rules);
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
        return rules.overlay().configured();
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
        compile(rules.overlay().next(configured, rulesAndPlans()), now);
        install(List.of(), now);
    }

    /** Why entries are not applied, by field. */
    public synchronized Map<String, String> problems() {
        Map<String, String> problems = new TreeMap<>(rules.overlay().problems());
        for (String plan : clients.missingPlans(rules.scaled())) {
            clients.assignedTo(plan).forEach(field -> problems.put(field, ClientEntries.undefined(plan)));
        }
        for (Kind kind : Kind.values()) {
            entries.inForce(kind).forEach((field, entry) -> {
                if (entry instanceof Entry.Damaged damaged) {
                    problems.put(field, damaged.problem());
                }
            });
        }
        return problems;
    }

    /** Damaged entries count. */
    public synchronized boolean has(Kind kind, String id) {
        return entries.inForce(kind).containsKey(kind.field(id));
    }

    /** What is left of an entry. */
    public synchronized Layers layers(Kind kind, String id) {
        return entries.layers(kind.field(id), clock.millis());
    }

    /** This instance's own mode and scale, which lie above the fleet's. */
    public synchronized Layers ownSwitches() {
        return ownSwitches.at(clock.millis());
    }

    synchronized void setOwnSwitches(Layers layers) {
        long now = expire();
        ownSwitches = layers;
        compile(rules.overlay(), now);
        install(List.of(), now);
    }

    /** Runs the work while nothing changes. */
    synchronized <T> T inspect(Function<Preview, T> work) {
        endWhatIsDue();
        return work.apply(new Preview(entries, clients, rules.overlay(), clock.millis()));
    }

    /** Whether anyone has asked for the policy since this was last called. */
    boolean wasUsed() {
        boolean was = used;
        used = false;
        return was;
    }

    /** Brings the copy up to date, and says what differed. */
    synchronized List<Change> apply(OverrideStore.Update update) {
        long now = expire();
        List<Change> changes = entries.apply(update, now);
        // Also where nothing differs yet: the change may lie beneath a temporary one.
        if (update.whole()
                || update.texts().keySet().stream()
                        .map(StoredEntry::entryOf)
                        .map(Kind::of)
                        .anyMatch(kind -> kind != null && !kind.isPerClient())) {
            Overlay overlay = rules.overlay();
            Map<String, Entry> wanted = rulesAndPlans();
            compile(wanted.equals(overlay.entries()) ? overlay : overlay.next(overlay.configured(), wanted), now);
        }
        install(changes, now);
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
            List<Change> changes = entries.expire(now);
            ChangeLog.ended(changes);
            if (now >= timeline.untilMillis()) {
                // The clock has jumped past all that was compiled. Ending late would be worse than this wait.
                compile(rules.overlay().after(rulesAndPlans()), now);
            }
            boolean movesOn = timeline.nextAfter(installedAt) <= now;
            install(changes, now);
            if (movesOn && timeline.nextAfter(now) != Layers.FOR_EVER) {
                background.execute(this::compileFurther);
            }
        }
        return now;
    }

    private void compile(Overlay overlay, long now) {
        Switches switches = switchesOf(entries.inForce(Kind.SWITCHES), now);
        timeline = Timeline.of(rules.changedTo(overlay, switches), stagesAfter(now));
        installedAt = now;
    }

    /** Compiles without the lock, which a request takes when the next change is due. */
    @SuppressWarnings("ReferenceEquality") // An edit meanwhile has made a timeline of its own.
    private void compileFurther() {
        Timeline before;
        SwitchedRules first;
        List<Stage> stages;
        synchronized (this) {
            stages = stagesAfter(expire());
            before = timeline;
            first = rules;
        }
        Timeline further = Timeline.of(first, stages);
        synchronized (this) {
            if (timeline == before) {
                timeline = further;
            }
        }
    }

    /** One more than is compiled ahead, since that one ends the timeline. */
    private List<Stage> stagesAfter(long now) {
        LongStream shared = COMPILED.stream().flatMapToLong(kind -> entries.ends(kind, now));
        return LongStream.concat(shared, ownSwitches.at(now).ends())
                .sorted()
                .distinct()
                .limit(ENDS_COMPILED_AHEAD + 1)
                .mapToObj(end -> new Stage(
                        end,
                        rulesAndPlans(kind -> entries.inForceAt(kind, end)),
                        switchesOf(entries.inForceAt(Kind.SWITCHES, end), end)))
                .toList();
    }

    private Switches switchesOf(Map<String, Entry> fleet, long millis) {
        Map<String, String> values = new HashMap<>(lastGood(fleet.get(SWITCHES)));
        values.putAll(ownSwitches.at(millis).values());
        return Switches.of(values);
    }

    private Map<String, String> lastGood(@Nullable Entry switches) {
        return switches == null ? Map.of() : switches instanceof Entry.Damaged ? fleetSwitches : switches.values();
    }

    /** Puts the changes and the timeline's rules in force, and logs new problems. */
    @SuppressWarnings("ReferenceEquality") // Rules that did not change are the same object.
    private void install(List<Change> changes, long now) {
        SwitchedRules before = rules;
        // What has ended stays so if the clock is set back.
        installedAt = Math.max(installedAt, now);
        SwitchedRules next = timeline.at(installedAt);
        Map<String, String> problems = new TreeMap<>(next.overlay().problems());
        problems.entrySet().removeAll(before.overlay().problems().entrySet());
        List<String> alreadyMissing = clients.missingPlans(before.scaled());
        for (Change change : changes) {
            if (change.after() instanceof Entry.Damaged damaged) {
                // Its last good value stays in force.
                if (change.kind() != Kind.RULE && change.kind() != Kind.PLAN) {
                    problems.put(change.field(), damaged.problem());
                }
            } else if (change.kind().isPerClient()) {
                clients.apply(change);
            }
        }
        fleetSwitches = lastGood(entries.inForce(Kind.SWITCHES).get(SWITCHES));
        if (next != before) {
            onNewRules.accept(next.overlay().rules());
            rules = next;
        }
        policy = clients.policy(next);
        nextEndMillis = Math.min(entries.nextEndMillis(), timeline.nextAfter(installedAt));
        ChangeLog.switched(before.switches(), next.switches());
        for (String plan : clients.missingPlans(next.scaled())) {
            if (!alreadyMissing.contains(plan)) {
                clients.assignedTo(plan).forEach(field -> problems.put(field, ClientEntries.undefined(plan)));
            }
        }
        ChangeLog.notApplied(problems);
    }

    private Map<String, Entry> rulesAndPlans() {
        return rulesAndPlans(entries::inForce);
    }

    private static Map<String, Entry> rulesAndPlans(Function<Kind, Map<String, Entry>> ofKind) {
        Map<String, Entry> both = new TreeMap<>(ofKind.apply(Kind.RULE));
        both.putAll(ofKind.apply(Kind.PLAN));
        return both;
    }
}

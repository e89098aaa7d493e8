package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.RuleCompiler;
import java.time.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The policy that the live entries make with the configured rules. Nothing here calls the store: {@link LiveEditor}
 * does that, and brings the results. A temporary change ends by this instance's clock, when the policy is next read.
 */
public final class LivePolicy implements Supplier<Policy> {

    private static final String SWITCHES = Kind.SWITCHES.field(Switches.ID);

    private final StoredEntries entries = new StoredEntries();
    private final ClientEntries clients = new ClientEntries();
    private final Clock clock;
    private final Consumer<RuleSet> onNewRules;
    private Map<String, String> fleetSwitches = Map.of();
    private Layers ownSwitches = Layers.NONE;
    private volatile SwitchedRules rules;
    private volatile Policy policy;
    private volatile long nextEndMillis = Layers.FOR_EVER;
    private volatile boolean used;

    /** Tells {@code onNewRules} of each rule set, before any request can see it. */
    public LivePolicy(RuleCompiler compiler, RuleSet configured, Clock clock, Consumer<RuleSet> onNewRules) {
        this.clock = clock;
        this.onNewRules = onNewRules;
        rules = SwitchedRules.of(new Overlay(compiler, configured, configured, Map.of(), Map.of()), Switches.NORMAL);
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
        install(rules.overlay().next(configured, rulesAndPlans()), List.of());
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
        ownSwitches = layers;
        install(rules.overlay(), List.of());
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
        endWhatIsDue();
        List<Change> changes = entries.apply(update, clock.millis());
        adopt(rules.overlay(), changes);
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

    private synchronized void expire() {
        List<Change> changes = entries.expire(clock.millis());
        ChangeLog.ended(changes);
        adopt(rules.overlay().withoutLastGood(changes), changes);
    }

    /** Rules are compiled only if a rule or plan changed. */
    private void adopt(Overlay overlay, List<Change> changes) {
        boolean sameRules =
                changes.stream().noneMatch(change -> change.kind() == Kind.RULE || change.kind() == Kind.PLAN);
        install(sameRules ? rules.overlay() : overlay.next(overlay.configured(), rulesAndPlans()), changes);
    }

    /** Puts both in force, and logs the problems that are new. */
    private void install(Overlay next, List<Change> changes) {
        Overlay before = rules.overlay();
        Map<String, String> problems = new TreeMap<>(next.problems());
        problems.entrySet().removeAll(before.problems().entrySet());
        List<String> alreadyMissing = clients.missingPlans(before.rules());
        for (Change change : changes) {
            if (change.after() instanceof Entry.Damaged damaged) {
                // Its last good value stays in force.
                if (change.kind() != Kind.RULE && change.kind() != Kind.PLAN) {
                    problems.put(change.field(), damaged.problem());
                }
            } else if (change.kind().isPerClient()) {
                clients.apply(change);
            } else if (change.field().equals(SWITCHES)) {
                fleetSwitches =
                        change.after() == null ? Map.of() : change.after().values();
            }
        }
        switchTo(next);
        for (String plan : clients.missingPlans(next.rules())) {
            if (!alreadyMissing.contains(plan)) {
                clients.assignedTo(plan).forEach(field -> problems.put(field, ClientEntries.undefined(plan)));
            }
        }
        ChangeLog.notApplied(problems);
    }

    @SuppressWarnings("ReferenceEquality") // An overlay that did not change is the same object.
    private void switchTo(Overlay next) {
        Layers own = ownSwitches();
        Map<String, String> values = new HashMap<>(fleetSwitches);
        values.putAll(own.values());
        Switches switches = Switches.of(values);
        Switches before = rules.switches();
        if (next != rules.overlay() || !switches.equals(before)) {
            onNewRules.accept(next.rules());
            rules = SwitchedRules.of(next, switches);
        }
        policy = clients.policy(rules);
        nextEndMillis = own.ends().reduce(entries.nextEndMillis(), Math::min);
        ChangeLog.switched(before, switches);
    }

    private Map<String, Entry> rulesAndPlans() {
        Map<String, Entry> both = new TreeMap<>(entries.inForce(Kind.RULE));
        both.putAll(entries.inForce(Kind.PLAN));
        return both;
    }
}

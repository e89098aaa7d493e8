package dev.ratelimit.internal.live;

import java.time.Clock;
import java.util.HashSet;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Edits the mode and scale of this instance alone. It never waits for the store, so it works in an outage. */
final class InstanceSwitches {

    private final LivePolicy policy;
    private final History history;
    private final Clock clock;
    private final Set<String> madeHere = new HashSet<>();
    private long lastEditMillis;

    InstanceSwitches(LivePolicy policy, History history, Clock clock) {
        this.policy = policy;
        this.history = history;
        this.clock = clock;
    }

    /** Throws {@link InvalidSettingException} if the result cannot be used, in which case nothing has changed. */
    synchronized void edit(Edit.Action action, UnaryOperator<Layers> change, Submission submission) {
        Layers before = policy.ownSwitches();
        Layers after = change.apply(before);
        after.checkSize();
        Edit edit = submission
                .edit(clock.millis(), action, Kind.SWITCHES.field(Switches.ID), before, after)
                .onOneInstance();
        Layers fleet = Switches.BENEATH.under(policy.layers(Kind.SWITCHES, Switches.ID));
        if (!submission.goesAhead(() -> Forecast.ofValues(edit, fleet)) || after.equals(before)) {
            return;
        }
        policy.setOwnSwitches(after);
        // A clearing that is already known came first, even if it was timed by a clock that runs ahead.
        lastEditMillis = Math.max(edit.atMillis(), lastClearedMillis());
        history.addLater(edit);
        madeHere.add(edit.id());
        madeHere.retainAll(history.latest().stream().map(Edit::id).toList());
        ChangeLog.edited(edit, policy.configured());
    }

    /** Behind a load balancer, an operator may never reach this instance again, so dropping the fleet's drops these too. */
    static boolean areClearedBy(Edit edit) {
        return edit.kind() == Kind.SWITCHES && edit.action() == Edit.Action.CLEAR && !edit.forInstance();
    }

    synchronized void followTheFleet() {
        if (!policy.ownSwitches().isEmpty() && lastClearedMillis() > lastEditMillis) {
            policy.setOwnSwitches(Layers.NONE);
        }
    }

    private long lastClearedMillis() {
        return history.latest().stream()
                .filter(InstanceSwitches::areClearedBy)
                .mapToLong(Edit::atMillis)
                .max()
                .orElse(0);
    }

    synchronized boolean canUndo(Edit edit) {
        return madeHere.contains(edit.id())
                && edit.undoneIn(policy.ownSwitches(), clock.millis()).isPresent();
    }
}

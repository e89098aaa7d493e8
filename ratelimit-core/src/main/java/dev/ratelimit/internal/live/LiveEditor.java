package dev.ratelimit.internal.live;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/**
 * Writes operators' edits to the store, and reads other instances' edits from it. Its calls to the store take turns,
 * so that each starts from the version that the one before left. Nothing else ever waits for a turn.
 */
public final class LiveEditor {

    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long LONGEST_BACK_OFF_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final LivePolicy policy;
    private final OverrideStore store;
    private final Clock clock;
    private final BiConsumer<Rule, Rule> ruleCheck;
    private final History history = new History();
    private final InstanceSwitches own;
    private final ReentrantLock turn = new ReentrantLock(true);
    private String version = "";
    private long lastWriteAt = System.nanoTime();
    private volatile boolean hasRead;

    private record Write(Edit edit, Map<String, String> texts) {}

    /** {@code ruleCheck} gets a rule as it is and as an edit would leave it, and throws to refuse the edit. */
    public LiveEditor(LivePolicy policy, OverrideStore store, Clock clock, BiConsumer<Rule, Rule> ruleCheck) {
        this.policy = policy;
        this.store = store;
        this.clock = clock;
        this.ruleCheck = ruleCheck;
        own = new InstanceSwitches(policy, history, clock);
    }

    /** Whether edits reach other instances. */
    public boolean isShared() {
        return !store.equals(OverrideStore.NONE);
    }

    /** Changes the mode and scale of this instance alone, which works in an outage too. Throws for a bad value. */
    public void editThisInstance(Edit.Action action, UnaryOperator<Layers> edit, Submission submission) {
        own.edit(action, edit, submission);
    }

    /** Newest first. */
    public List<Edit> history() {
        return history.latest();
    }

    /**
     * Changes one entry, starting from its latest layers, so that concurrent edits lose nothing.
     *
     * @throws InvalidSettingException if the result cannot be used, in which case nothing has changed
     * @throws StoreException if the store does not take it
     */
    public void edit(Kind kind, String id, Edit.Action action, UnaryOperator<Layers> edit, Submission submission) {
        long askedAt = System.nanoTime();
        turn.lock();
        try {
            // A long queue of edits is no failure while it moves.
            while (Math.min(System.nanoTime() - askedAt, System.nanoTime() - lastWriteAt) < PATIENCE_NANOS) {
                read();
                Optional<Write> write = policy.inspect(now -> prepare(now, kind.field(id), action, edit, submission));
                if (write.isEmpty()) {
                    return;
                } else if (write(write.get().texts)) {
                    ChangeLog.edited(write.get().edit, policy.configured());
                    return;
                }
                LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(LONGEST_BACK_OFF_NANOS));
            }
            throw new StoreException(StoreException.Kind.TIMEOUT, "no answer in time, or too many edits at once");
        } finally {
            turn.unlock();
        }
    }

    public boolean canUndo(Edit edit) {
        return edit.forInstance()
                ? own.canUndo(edit)
                : edit.undoneIn(policy.layers(edit.kind(), edit.subject()), clock.millis())
                        .isPresent();
    }

    /** Puts back what an edit changed, and leaves the rest of its entry. Throws as {@link #edit} does. */
    public void undo(Edit edit, Submission submission) {
        UnaryOperator<Layers> back = current -> edit.undoneIn(current, clock.millis())
                .filter(undone -> canUndo(edit))
                .orElseThrow(() -> new InvalidSettingException(
                        "That change cannot be undone here: it has ended, a later one has built on it, it was a reset, "
                                + "or it was for another instance alone.",
                        "Undo later changes first, or make a new one."));
        if (edit.forInstance()) {
            own.edit(Edit.Action.UNDO, back, submission);
        } else {
            edit(edit.kind(), edit.subject(), Edit.Action.UNDO, back, submission);
        }
    }

    /** Adds the reset of a client's buckets to the history, without waiting for the store. */
    public void noteReset(Digest client, String label, String rules, String principal) {
        Layers what = Layers.NONE.with(Map.of("label", label, "under", rules), Layers.FOR_EVER);
        history.addLater(Submission.by(principal)
                .edit(clock.millis(), Edit.Action.RESET, Kind.BAN.field(client.handle()), Layers.NONE, what));
        ChangeLog.reset(client, rules, principal);
    }

    /** For tests of an instance that is alone: drops every change, and the history. */
    public void forget() {
        turn.lock();
        try {
            OverrideStore.Update nothing = new OverrideStore.Update(version, true, Map.of());
            policy.apply(nothing);
            policy.setOwnSwitches(Layers.NONE);
            history.clear();
        } finally {
            turn.unlock();
        }
    }

    /** Reads the store. If that throws, the policy stays as it is. */
    public void refresh() {
        turn.lock();
        try {
            read();
            sendHistory();
        } finally {
            turn.unlock();
        }
    }

    boolean hasRead() {
        return hasRead;
    }

    private void read() {
        OverrideStore.Update update = store.read(version);
        List<Change> changes = policy.apply(update);
        if (hasRead) {
            ChangeLog.found(changes, update.follows(version), store.name());
        } else {
            ChangeLog.started(changes, policy.problems().keySet(), policy.configured(), policy.get());
        }
        adopt(update);
        hasRead = true;
    }

    private void sendHistory() {
        Map<String, String> unsent = history.textsWith(List.of());
        try {
            if (!unsent.isEmpty()) {
                write(unsent);
            }
        } catch (StoreException readOnly) {
            // The read worked, so the policy is current. These edits go with the next read or write.
        }
    }

    /** False if another instance wrote first. */
    private boolean write(Map<String, String> texts) {
        Optional<String> written = store.write(version, texts);
        if (written.isPresent()) {
            OverrideStore.Update update = new OverrideStore.Update(written.get(), false, texts);
            policy.apply(update);
            adopt(update);
            lastWriteAt = System.nanoTime();
        }
        return written.isPresent();
    }

    private void adopt(OverrideStore.Update update) {
        version = update.version();
        history.apply(update);
        own.followTheFleet();
    }

    /** Empty if the edit changes nothing, or is only previewed. */
    private Optional<Write> prepare(
            Preview now, String field, Edit.Action action, UnaryOperator<Layers> edit, Submission submission) {
        Kind kind = Objects.requireNonNull(Kind.of(field));
        Layers before = now.layers(field);
        // Checked as other instances will read it: text that is not valid Unicode does not survive encoding.
        Layers after = Layers.decode(edit.apply(before).encode());
        Change change = now.change(kind, field, after);
        Edit done = submission.edit(now.nowMillis(), action, field, before, after);
        if (after.equals(before)
                && Objects.equals(change.before(), change.after())
                && !InstanceSwitches.areClearedBy(done)) {
            submission.goesAhead(() -> now.forecast(done));
            return Optional.empty();
        }
        RuleSet next = now.check(change, after);
        boolean goesBack = action == Edit.Action.UNDO
                || (action == Edit.Action.DROP && after.lasting().equals(before.lasting()));
        if (!goesBack && change.after() instanceof Entry.RuleOverride override) {
            Optional.ofNullable(now.overlay().rules().rule(override.name()))
                    .ifPresent(rule -> ruleCheck.accept(rule, Objects.requireNonNull(next.rule(override.name()))));
        }
        if (!submission.goesAhead(() -> now.forecast(done))) {
            return Optional.empty();
        }
        Map<String, String> texts = now.tidyingUp(field);
        texts.putAll(now.texts(change, after));
        texts.putAll(history.textsWith(List.of(done)));
        return Optional.of(new Write(done, texts));
    }
}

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
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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

    private final ReentrantLock turn = new ReentrantLock(true);
    private String version = "";
    private long lastWriteAt = System.nanoTime();
    private volatile boolean hasRead;
    private final Set<String> madeHere = ConcurrentHashMap.newKeySet();
    // Of this instance's own switches. The monitor guards it, so that an edit of them never waits for a turn.
    private long lastOwnEditMillis;

    private record Write(Edit edit, Map<String, String> texts) {}

    /** {@code ruleCheck} gets a rule as it is and as an edit would leave it, and throws to refuse the edit. */
    public LiveEditor(LivePolicy policy, OverrideStore store, Clock clock, BiConsumer<Rule, Rule> ruleCheck) {
        this.policy = policy;
        this.store = store;
        this.clock = clock;
        this.ruleCheck = ruleCheck;
    }

    /** Whether edits reach other instances. */
    public boolean isShared() {
        return !store.equals(OverrideStore.NONE);
    }

    /** Changes the mode and scale of this instance alone, which works in an outage too. The values must be usable. */
    public synchronized void editThisInstance(Edit.Action action, UnaryOperator<Layers> change, Submission submission) {
        Layers before = policy.ownSwitches();
        Layers after = change.apply(before);
        after.checkSize();
        Edit edit = submission
                .edit(clock.millis(), action, Switches.FIELD, before, after)
                .onOneInstance();
        Layers fleet = Switches.BENEATH.under(policy.layers(Kind.SWITCHES, Switches.ID));
        if (!submission.goesAhead(() -> Forecast.ofValues(edit, fleet)) || after.equals(before)) {
            return;
        }
        policy.setOwnSwitches(after);
        // A clearing that is already known came first, even if it was timed by a clock that runs ahead.
        lastOwnEditMillis = Math.max(edit.atMillis(), lastClearedMillis());
        history.addLater(edit);
        madeHere.add(edit.id());
        madeHere.retainAll(history().stream().map(Edit::id).toList());
        ChangeLog.edited(edit, policy.configured());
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
        Layers current = edit.forInstance() ? policy.ownSwitches() : policy.layers(edit.kind(), edit.subject());
        return (!edit.forInstance() || madeHere.contains(edit.id()))
                && edit.undoneIn(current, clock.millis()).isPresent();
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
            editThisInstance(Edit.Action.UNDO, back, submission);
        } else {
            edit(edit.kind(), edit.subject(), Edit.Action.UNDO, back, submission);
        }
    }

    /** Adds the reset of a client's buckets to the history, without waiting for the store. */
    public void noteReset(Digest client, String label, String rules, String principal) {
        Layers what = Layers.of(Map.of("label", label, "under", rules));
        history.addLater(Submission.by(principal)
                .edit(clock.millis(), Edit.Action.RESET, Kind.BAN.field(client.handle()), Layers.NONE, what));
        ChangeLog.reset(client, rules, principal);
    }

    /** For tests of an instance that is alone: drops every change, and the history. */
    public void forget() {
        turn.lock();
        try {
            policy.apply(new OverrideStore.Update(version, true, Map.of()));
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
        List<Entry.Change> changes = policy.apply(update);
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

    private synchronized void adopt(OverrideStore.Update update) {
        version = update.version();
        history.apply(update);
        if (!policy.ownSwitches().isEmpty() && lastClearedMillis() > lastOwnEditMillis) {
            policy.setOwnSwitches(Layers.NONE);
        }
    }

    private long lastClearedMillis() {
        return history().stream()
                .filter(LiveEditor::clearsEveryInstance)
                .mapToLong(Edit::atMillis)
                .max()
                .orElse(0);
    }

    /**
     * Behind a load balancer, an operator may never reach an instance again, so dropping the fleet's switches drops its
     * own too.
     */
    private static boolean clearsEveryInstance(Edit edit) {
        return edit.kind() == Kind.SWITCHES && edit.action() == Edit.Action.CLEAR && !edit.forInstance();
    }

    /** Empty if the edit changes nothing, or is only previewed. */
    private Optional<Write> prepare(
            Preview now, String field, Edit.Action action, UnaryOperator<Layers> edit, Submission submission) {
        Layers before = now.layers(field);
        // Checked as other instances will read it: text that is not valid Unicode does not survive encoding.
        Layers after = Layers.decode(edit.apply(before).encode());
        Entry entry = Entry.of(field, after);
        Edit done = submission.edit(now.nowMillis(), action, field, before, after);
        if (after.equals(before) && !now.entries().get(field).isDamaged() && !clearsEveryInstance(done)) {
            submission.goesAhead(() -> now.forecast(done));
            return Optional.empty();
        }
        RuleSet next = now.check(entry);
        boolean goesBack = action == Edit.Action.UNDO
                || (action == Edit.Action.DROP && after.lasting().equals(before.lasting()));
        Rule rule = entry.kind() == Kind.RULE && entry.exists()
                ? now.overlay().rules().rule(entry.name())
                : null;
        if (rule != null && !goesBack) {
            ruleCheck.accept(rule, Objects.requireNonNull(next.rule(entry.name())));
        }
        if (!submission.goesAhead(() -> now.forecast(done))) {
            return Optional.empty();
        }
        Map<String, String> texts = now.texts(entry);
        texts.putAll(history.textsWith(List.of(done)));
        return Optional.of(new Write(done, texts));
    }
}

package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Checks an edit against the entries at one moment, and works out what it writes. It changes nothing. */
record Preview(StoredEntries entries, ClientEntries clients, Overlay overlay, long nowMillis) {

    // More than an edit can add, so that what has ended never piles up, and few enough to keep every edit quick.
    private static final int ENDED_PER_EDIT = 20;

    Layers layers(String field) {
        return entries.inForce(Objects.requireNonNull(Kind.of(field))).get(field) instanceof Entry.Damaged
                ? Layers.NONE
                : entries.layers(field, nowMillis);
    }

    Change change(Kind kind, String field, Layers after) {
        return new Change(kind, field, entries.inForce(kind).get(field), Entry.of(kind, Kind.id(field), after));
    }

    /**
     * The rules as they would be.
     *
     * @throws InvalidSettingException if the entry could not be applied, now or when a temporary change ends, or another
     *     could not be because of it
     */
    RuleSet check(Change change, Layers after) {
        after.checkSize();
        if (change.after() instanceof Entry.Damaged damaged) {
            throw refusal(damaged.problem());
        }
        checkRoom(change);
        if (change.after() instanceof Entry.ClientPlan entry) {
            checkPlanLasts(entry.assignment().plan(), after.endOf("plan"));
        } else if (change.kind() == Kind.PLAN) {
            checkAssignments(change.field(), after.isEmpty() ? nowMillis : after.lastEndMillis());
        }
        if (change.kind() != Kind.RULE && change.kind() != Kind.PLAN) {
            return overlay.rules();
        }
        RuleSet next = rulesAt(nowMillis, change, after, "");
        LongStream.concat(after.ends(), otherEnds(change.kind()))
                .sorted()
                .distinct()
                .forEach(end -> rulesAt(end, change, after, whenItEnds(end)));
        return next;
    }

    Forecast forecast(Edit edit) {
        return edit.kind() == Kind.RULE || edit.kind() == Kind.PLAN
                ? Forecast.ofRules(
                        edit,
                        otherEnds(edit.kind()),
                        (millis, layers) ->
                                overlayAt(millis, edit.field(), layers).rules())
                : Forecast.ofValues(edit, edit.kind() == Kind.SWITCHES ? Switches.BENEATH : Layers.NONE);
    }

    /** The fields of the hash that store these layers, where they differ from what is there. Empty text deletes. */
    Map<String, String> texts(Change change, Layers after) {

        return StoredEntry.of(after).changesSince(entries.stored(change.field()), change.field());
    }

    /** Deletions of some bans and layers that have ended, other than this entry's. */
    Map<String, String> tidyingUp(String except) {
        Map<String, String> texts = new HashMap<>();
        clients.endedBans(nowMillis, ENDED_PER_EDIT).forEach(ban -> texts.put(ban, ""));
        entries.ended().limit(ENDED_PER_EDIT).forEach(field -> {
            StoredEntry stored = entries.stored(field);
            texts.putAll(stored.withoutTemporary().changesSince(stored, field));
        });
        texts.keySet().removeIf(field -> StoredEntry.entryOf(field).equals(except));
        return texts;
    }

    private void checkRoom(Change change) {
        Kind kind = change.kind();
        int freed =
                kind == Kind.BAN ? clients.endedBans(nowMillis, ENDED_PER_EDIT).size() : 0;
        if (change.before() == null
                && change.after() != null
                && entries.inForce(kind).size() - freed >= kind.most) {
            throw new InvalidSettingException(
                    "There can be at most " + kind.most + " live entries of the kind '" + Names.of(kind) + "'.",
                    "Delete one first.");
        }
    }

    /** A rule must fit every plan and a plan every rule, but no rule depends on another. */
    private LongStream otherEnds(Kind changed) {
        return (changed == Kind.PLAN ? Stream.of(Kind.PLAN, Kind.RULE) : Stream.of(Kind.PLAN))
                .flatMapToLong(kind -> entries.ends(kind, nowMillis));
    }

    private Map<String, Entry> rulesAndPlansAt(long millis) {
        Map<String, Entry> all = new TreeMap<>();
        for (Kind kind : List.of(Kind.RULE, Kind.PLAN)) {
            all.putAll(millis == nowMillis ? entries.inForce(kind) : entries.inForceAt(kind, millis));
        }
        return all;
    }

    /** If this entry had these layers. */
    private Overlay overlayAt(long millis, String field, Layers layers) {
        Map<String, Entry> all = rulesAndPlansAt(millis);
        Kind kind = Objects.requireNonNull(Kind.of(field));
        all.compute(field, (same, old) -> Entry.of(kind, Kind.id(field), layers.at(millis)));
        return overlay.next(overlay.configured(), all);
    }

    private RuleSet rulesAt(long millis, Change change, Layers after, String when) {
        Map<String, String> known = millis == nowMillis
                ? overlay.problems()
                : overlay.next(overlay.configured(), rulesAndPlansAt(millis)).problems();
        Overlay next = overlayAt(millis, change.field(), after);
        next.problems().forEach((field, problem) -> {
            if (field.equals(change.field())) {
                throw refusal(when + problem);
            } else if (!known.containsKey(field)) {
                throw refusal(when + "That would break " + Setting.printable(field) + ": " + problem);
            }
        });
        return next.rules();
    }

    private void checkPlanLasts(String plan, long neededUntilMillis) {
        if (overlay.rules().plan(plan) == null) {
            throw refusal(ClientEntries.undefined(plan));
        }
        long end = layers(Kind.PLAN.field(Names.id(plan))).lastEndMillis();
        if (isCreated(plan) && end < neededUntilMillis) {
            throw refusal(whenItEnds(end) + ClientEntries.undefined(plan));
        }
    }

    /** Refuses to end a plan before an assignment to it, also one that lies beneath a temporary assignment. */
    private void checkAssignments(String planField, long endMillis) {
        String plan = Kind.id(planField);
        if (!isCreated(plan) || endMillis >= layers(planField).lastEndMillis()) {
            return;
        }
        for (String assignment : entries.inForce(Kind.ASSIGNMENT).keySet()) {
            for (Layers.Layer layer : entries.layers(assignment, endMillis).layers()) {
                String named = layer.values().getOrDefault("plan", "");
                if (Names.id(named).equals(plan)) {
                    throw refusal("That would break " + assignment + ": " + ClientEntries.undefined(named));
                }
            }
        }
    }

    /** Whether the plan exists only through its live entry. */
    private boolean isCreated(String plan) {
        return overlay.rules().plan(plan) != null && overlay.configured().plan(plan) == null;
    }

    private static String whenItEnds(long millis) {
        return "A temporary change ends at " + Instant.ofEpochMilli(millis) + ". Then: ";
    }

    private static InvalidSettingException refusal(String problem) {
        return new InvalidSettingException(problem, "Nothing was changed.");
    }
}

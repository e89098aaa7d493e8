package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** Checks an edit against the entries at one moment, and works out what it writes. It changes nothing. */
record Preview(Entries entries, ClientEntries clients, Overlay overlay, long nowMillis) {

    // More than an edit can add, so that what has ended never piles up, and few enough to keep every edit quick.
    private static final int ENDED_PER_EDIT = 20;
    private static final List<Kind> RULES_AND_PLANS = List.of(Kind.RULE, Kind.PLAN);

    /** What an edit starts from. A damaged entry is begun anew. */
    Layers layers(String field) {
        Entry entry = entries.get(field);
        return entry.isDamaged() ? Layers.NONE : entry.layers();
    }

    /**
     * The rules as they would be with this entry.
     *
     * @throws InvalidSettingException if the entry could not be applied, now or when a temporary change ends, or another
     *     could not be because of it
     */
    RuleSet check(Entry entry) {
        Layers layers = entry.layers();
        Kind kind = entry.kind();
        layers.checkSize();
        if (entry.problem() != null) {
            throw refusal(entry.problem());
        }
        long freed = kind == Kind.BAN
                ? clients.endedBans(nowMillis).limit(ENDED_PER_EDIT).count()
                : 0;
        if (entry.exists()
                && !entries.get(entry.field()).exists()
                && entries.of(kind).size() - freed >= kind.most) {
            throw new InvalidSettingException(
                    "There can be at most " + kind.most + " live entries of the kind '" + Names.of(kind) + "'.",
                    "Delete one first.");
        }
        if (kind == Kind.ASSIGNMENT && entry.exists()) {
            checkPlanLasts(entry.toAssignment().plan(), layers.endOf("plan"));
        } else if (kind == Kind.PLAN) {
            checkAssignments(entry.field(), layers.isEmpty() ? nowMillis : layers.lastEndMillis());
        }
        if (!RULES_AND_PLANS.contains(kind)) {
            return overlay.rules();
        }
        RuleSet next = checkedAt(nowMillis, entry, "");
        LongStream.concat(layers.ends(), otherEnds(kind))
                .sorted()
                .distinct()
                .forEach(end -> checkedAt(end, entry, whenItEnds(end)));
        return next;
    }

    Forecast forecast(Edit edit) {
        return RULES_AND_PLANS.contains(edit.kind())
                ? Forecast.ofRules(
                        edit,
                        otherEnds(edit.kind()),
                        (millis, layers) -> overlayAt(millis, Entry.of(edit.field(), layers))
                                .rules())
                : Forecast.ofValues(edit, edit.kind() == Kind.SWITCHES ? Switches.BENEATH : Layers.NONE);
    }

    /** The fields of the store that hold this entry, and the deletion of some other bans and layers that have ended. */
    Map<String, String> texts(Entry entry) {
        Map<String, String> texts = entries.texts(entry.field(), entry.layers());
        clients.endedBans(nowMillis)
                .limit(ENDED_PER_EDIT)
                .filter(ban -> !ban.equals(entry.field()))
                .forEach(ban -> texts.put(ban, ""));
        entries.endedBesides(entry.field()).limit(ENDED_PER_EDIT).forEach(field -> texts.put(field, ""));
        return texts;
    }

    /** A rule must fit every plan and a plan every rule, but no rule depends on another. */
    private LongStream otherEnds(Kind changed) {
        return entries.ends(changed == Kind.PLAN ? RULES_AND_PLANS : List.of(Kind.PLAN));
    }

    /** If this entry stood in place of the stored one. */
    private Overlay overlayAt(long millis, Entry entry) {
        Map<String, Entry> all = entries.at(millis, RULES_AND_PLANS);
        Entry left = entry.at(millis);
        all.compute(entry.field(), (same, old) -> left.exists() ? left : null);
        return overlay.next(overlay.configured, all);
    }

    private RuleSet checkedAt(long millis, Entry entry, String when) {
        Overlay without = millis == nowMillis ? overlay : overlayAt(millis, entries.get(entry.field()));
        Overlay with = overlayAt(millis, entry);
        with.problems.forEach((field, problem) -> {
            if (field.equals(entry.field())) {
                throw refusal(when + problem);
            } else if (!without.problems.containsKey(field)) {
                throw refusal(when + "That would break " + Setting.printable(field) + ": " + problem);
            }
        });
        return with.rules();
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
        for (Entry assignment : entries.of(Kind.ASSIGNMENT).values()) {
            for (Layers.Layer layer : assignment.layers().at(endMillis).layers()) {
                String named = layer.values().getOrDefault("plan", "");
                if (Names.id(named).equals(plan)) {
                    throw refusal("That would break " + assignment.field() + ": " + ClientEntries.undefined(named));
                }
            }
        }
    }

    /** Whether the plan exists only through its live entry. */
    private boolean isCreated(String plan) {
        return overlay.rules().plan(plan) != null && overlay.configured.plan(plan) == null;
    }

    private static String whenItEnds(long millis) {
        return "A temporary change ends at " + Instant.ofEpochMilli(millis) + ". Then: ";
    }

    private static InvalidSettingException refusal(String problem) {
        return new InvalidSettingException(problem, "Nothing was changed.");
    }
}

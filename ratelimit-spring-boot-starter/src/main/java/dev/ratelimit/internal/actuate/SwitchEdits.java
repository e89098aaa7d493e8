package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.live.Switches;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Changes the mode and the scale, for the whole fleet or for this instance. Each method says whom it reached. */
record SwitchEdits(LivePolicy policies, LiveEditor editor) {

    static final String THIS_INSTANCE = "this instance only, until it stops";

    private enum Scope {
        FLEET,
        INSTANCE
    }

    String set(Map<String, String> typed, long endMillis, @Nullable String scope, Submission submission) {
        if (typed.isEmpty()) {
            throw new InvalidSettingException("The body must say what to do.", "Give mode, scale or both, or undo.");
        }
        Map<String, String> values = Switches.checked(typed);
        try {
            return edit(scope, Edit.Action.SET, layers -> layers.with(values, endMillis), submission);
        } catch (StoreException outage) {
            throw new StoreException(
                    outage.kind(), outage.reason() + ". With the scope 'instance', this instance switches without it");
        }
    }

    String drop(Deletion deletion, @Nullable String scope, Submission submission) {
        UnaryOperator<Layers> drop = deletion.from(Stream.of(Switches.MODE, Switches.SCALE));
        if (scope != null || submission.isPreviewed() || deletion.action() != Edit.Action.CLEAR) {
            return edit(scope, deletion.action(), drop, submission);
        }
        boolean hadItsOwn = !policies.ownSwitches().isEmpty();
        editor.editThisInstance(Edit.Action.CLEAR, drop, submission);
        try {
            return edit(null, Edit.Action.CLEAR, drop, submission);
        } catch (StoreException outage) {
            if (hadItsOwn) {
                return "this instance only: the store did not answer";
            }
            throw outage;
        }
    }

    /** For the mode and the scale, who set it. */
    Map<String, String> sources() {
        Map<String, String> sources = new TreeMap<>(Map.of(Switches.MODE, "default", Switches.SCALE, "default"));
        policies.layers(Kind.SWITCHES, Switches.ID).values().keySet().forEach(key -> sources.replace(key, "live"));
        policies.ownSwitches().values().keySet().forEach(key -> sources.replace(key, "instance"));
        return sources;
    }

    @Nullable
    Map<String, Temporary> temporary() {
        return Temporary.in(
                policies.layers(Kind.SWITCHES, Switches.ID).under(policies.ownSwitches()), Switches.NORMAL.values());
    }

    private String edit(
            @Nullable String scope, Edit.Action action, UnaryOperator<Layers> change, Submission submission) {
        if (scope != null && Replies.field("scope", scope).choice(Scope.class) == Scope.INSTANCE) {
            editor.editThisInstance(action, change, submission);
            return THIS_INSTANCE;
        }
        editor.edit(Kind.SWITCHES, Switches.ID, action, change, submission);
        return Replies.appliesTo(editor);
    }
}

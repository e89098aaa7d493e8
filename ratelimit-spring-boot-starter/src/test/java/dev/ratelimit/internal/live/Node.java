package dev.ratelimit.internal.live;

import dev.ratelimit.internal.config.RuleSettings;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.route.Patterns;
import dev.ratelimit.internal.rules.RuleCompiler;
import java.time.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.mock.env.MockEnvironment;

/** The live parts of one instance, with the configured rules {@code api} and {@code search}. */
record Node(LivePolicy policy, LiveEditor editor) {

    static final long FAR_FUTURE = 32_503_680_000_000L;

    static Node on(OverrideStore store) {
        return on(store, Clock.systemUTC());
    }

    static Node on(OverrideStore store, Clock clock) {
        return on(store, clock, rule -> {});
    }

    static Node on(OverrideStore store, Clock clock, Consumer<Rule> onCompile) {
        RuleSettings settings = Settings.read(new MockEnvironment()
                        .withProperty("ratelimit.rules.api.path", "/api")
                        .withProperty("ratelimit.rules.search.path", "/search"))
                .rules();
        RuleCompiler compiler = settings.compiler(List.of(Patterns::check, onCompile));
        LivePolicy policy =
                new LivePolicy(compiler, compiler.compile(settings.plans(), settings.specs()), clock, rules -> {});
        return new Node(policy, new LiveEditor(policy, store, clock, (before, after) -> {}));
    }

    void ban(Digest client, long untilMillis, @Nullable Digest folded) {
        Map<String, String> ban = new HashMap<>(Map.of("label", "***", "until", "" + untilMillis));
        if (folded != null) {
            ban.put("folded", folded.handle());
        }
        set(Kind.BAN, client.handle(), ban);
    }

    void set(Kind kind, String id, Map<String, String> values) {
        editor.edit(kind, id, Edit.Action.SET, any -> Layers.of(values), Submission.by("olga"));
    }

    void lift(Digest client) {
        editor.edit(Kind.BAN, client.handle(), Edit.Action.CLEAR, any -> Layers.NONE, Submission.by("olga"));
    }
}

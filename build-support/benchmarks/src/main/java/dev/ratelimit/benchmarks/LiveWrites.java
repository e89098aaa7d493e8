package dev.ratelimit.benchmarks;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.testing.RedisProcess;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** How long an operator's ban takes to be in force on a second instance, among few live entries and among many. */
final class LiveWrites {

    private static final int WRITES = 2000;
    private static final long FAR_FUTURE = 32_503_680_000_000L;

    private LiveWrites() {}

    static void compare() {
        try (RedisProcess redis = RedisProcess.start();
                Starter writer = new Starter("10/s", Starter.on(redis));
                Starter reader = new Starter("10/s", Starter.on(redis))) {
            LiveEditor editor = writer.bean(LiveEditor.class);
            LivePolicy copy = reader.bean(LivePolicy.class);
            fill(editor, 10);
            // The first two rounds warm the JVM.
            microsPerBan(editor, copy);
            microsPerBan(editor, copy);
            double few = microsPerBan(editor, copy);
            fill(editor, 19_600);
            double many = microsPerBan(editor, copy);

            Report.figure("a ban among 10 entries", few, "us");
            Report.figure("a ban among 19,600 entries", many, "us");
            Report.atMost("many against few", many / few, 1.3);
        }
    }

    private static void fill(LiveEditor editor, int entries) {
        for (int i = 0; i < entries / 2; i++) {
            set(editor, Kind.BAN, new Digest(0, i), Map.of("label", "***", "until", "" + FAR_FUTURE));
            set(editor, Kind.ASSIGNMENT, new Digest(0, i), Map.of("label", "***", "plan", "paid"));
        }
    }

    private static double microsPerBan(LiveEditor editor, LivePolicy copy) {
        Digest client = new Digest(0, 0);
        long start = System.nanoTime();
        for (int i = 1; i <= WRITES; i++) {
            Policy.Ban ban = new Policy.Ban("***", FAR_FUTURE + i, null);
            set(editor, Kind.BAN, client, Map.of("label", ban.label(), "until", "" + ban.untilMillis()));
            while (!ban.equals(copy.get().bans().get(client))) {
                LockSupport.parkNanos(10_000);
            }
        }
        return (System.nanoTime() - start) / 1000.0 / WRITES;
    }

    private static void set(LiveEditor editor, Kind kind, Digest client, Map<String, String> values) {
        editor.edit(
                kind,
                client.handle(),
                Edit.Action.SET,
                layers -> layers.with(values, Layers.FOR_EVER),
                Submission.by("the benchmark"));
    }
}

package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Waiter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** Where calls wait for their turn. Each may hold a thread, so there are only so many places. */
public final class WaitingRoom implements AutoCloseable {
    private final Slots all;
    private final Slots onServerThreads;
    private final ServerThreads server;
    private final CompletableFuture<Void> closed = new CompletableFuture<>();

    /** The web server's pool, of which half must stay free for requests that do not wait. */
    public record ServerThreads(int count, BooleanSupplier includeCurrent) {
        public static final ServerThreads NONE = new ServerThreads(0, () -> false);
    }

    /** For one rule, and no web server. */
    public WaitingRoom(int places) {
        this(places, () -> 1, ServerThreads.NONE);
    }

    public WaitingRoom(int places, LongSupplier rulesThatWait, ServerThreads server) {
        this.server = server;
        all = new Slots(places, rulesThatWait);
        onServerThreads = new Slots(server.count() / 2, rulesThatWait);
    }

    public int waiting() {
        return all.taken;
    }

    /** Sends away everyone who waits, now or later. */
    @Override
    public void close() {
        closed.complete(null);
    }

    boolean hasPlace(RuleCharge charge) {
        return all.admit(charge) && (!server.includeCurrent().getAsBoolean() || onServerThreads.admit(charge));
    }

    /** Refuses if there is no place or the caller leaves, and is unavailable once closed. */
    CompletableFuture<Outcome> await(RuleCharge charge, long millis, Waiter waiter) {
        List<Slots> needed = server.includeCurrent().getAsBoolean() ? List.of(all, onServerThreads) : List.of(all);
        synchronized (this) {
            if (!hasPlace(charge)) {
                return CompletableFuture.completedFuture(Outcome.REFUSED);
            }
            needed.forEach(places -> places.take(charge));
        }
        return waiter.sleep(millis, closed, () -> needed.forEach(places -> places.free(charge)))
                .thenApply(
                        stayed -> closed.isDone() ? Outcome.UNAVAILABLE : stayed ? Outcome.ALLOWED : Outcome.REFUSED);
    }

    /**
     * Shares out places to wait in. One key gets at most half of them. Half are also set aside, in equal parts, for the
     * rules that can wait, so that a flood on one rule leaves room for the others.
     */
    private static final class Slots {

        private final int size;
        private final LongSupplier rulesThatWait;
        private final Map<String, Integer> byRule = new HashMap<>();
        private final Map<Line, Integer> byLine = new HashMap<>();
        private volatile int taken;

        /** With the rule, because all global rules have the same key. */
        private record Line(String rule, Digest key) {
            static Line of(RuleCharge charge) {
                return new Line(charge.rule().id(), charge.key().digest());
            }
        }

        Slots(int size, LongSupplier rulesThatWait) {
            this.size = size;
            this.rulesThatWait = rulesThatWait;
        }

        // Most of the time the room is nearly empty, and then asking takes no lock.
        boolean admit(RuleCharge charge) {
            return taken < size / 2 || admitWhenBusy(charge);
        }

        private synchronized boolean admitWhenBusy(RuleCharge charge) {
            int free = size - taken;
            return byLine.getOrDefault(Line.of(charge), 0) < Math.max(1, size / 2)
                    && (free > size / 2
                            || free > keptForOthersThan(charge.rule().id()));
        }

        synchronized void take(RuleCharge charge) {
            taken = taken + 1;
            byRule.merge(charge.rule().id(), 1, Integer::sum);
            byLine.merge(Line.of(charge), 1, Integer::sum);
        }

        synchronized void free(RuleCharge charge) {
            taken = taken - 1;
            byRule.computeIfPresent(charge.rule().id(), (same, count) -> count == 1 ? null : count - 1);
            byLine.computeIfPresent(Line.of(charge), (same, count) -> count == 1 ? null : count - 1);
        }

        /** The parts that other rules have yet to use. A rule that is still within its own part need not leave any. */
        private long keptForOthersThan(String rule) {
            long rules = Math.max(1, rulesThatWait.getAsLong());
            long part = Math.max(1, size / 2 / rules);
            if (byRule.getOrDefault(rule, 0) < part) {
                return 0;
            }
            long used = byRule.values().stream()
                    .mapToLong(count -> Math.min(count, part))
                    .sum();
            return Math.max(0, rules * part - used);
        }
    }
}

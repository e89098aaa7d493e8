package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * What one request has drawn on its plans' allowances, over all its stages and the limited calls inside it. Rules that
 * share an allowance do not add up: the request pays what its dearest rule has charged, and holds one permit. Thread-safe.
 */
final class Bill {
    // A job may call for any number of customers. Past this many, its calls are charged each for itself.
    private static final int MOST_LINES = 1000;

    private final Map<Id, Line> lines = new HashMap<>();

    private record Id(Digest owner, String name) {
        Id(Charge charge) {
            this(charge.owner(), charge.spec().name());
        }
    }

    private static final class Line {
        final Map<String, Long> byRule = new HashMap<>(2);
        final long permit;
        boolean degraded;

        Line(long permit) {
            this.permit = permit;
        }

        /** By how much this changes what the request owes. */
        long add(Charge charge) {
            long before = owed();
            byRule.merge(charge.spec().rule(), charge.tokens(), Long::sum);
            return owed() - before;
        }

        private long owed() {
            long most = 0;
            for (long tokens : byRule.values()) {
                most = Math.max(most, tokens);
            }
            return permit == 0 ? most : Math.min(1, most);
        }
    }

    /** As {@link Operation#TAKE}, though several charges may be on one bucket. */
    CompletableFuture<List<Reading>> take(Buckets buckets, List<Charge> charges, StoreDeadline deadline) {
        List<Charge> sent = new ArrayList<>(charges.size());
        int[] places = new int[charges.size()];
        synchronized (this) {
            for (int i = 0; i < places.length; i++) {
                places[i] = merge(sent, due(charges.get(i), lines.size() < MOST_LINES));
            }
        }
        return buckets.apply(Operation.TAKE, sent, deadline).thenApply(answers -> {
            boolean taken = Reading.allFit(answers);
            List<Reading> readings = new ArrayList<>(places.length);
            for (int i = 0; i < places.length; i++) {
                readings.add(answers.get(places[i]));
                confirm(charges.get(i), sent.get(places[i]), readings.get(i), taken);
            }
            return readings;
        });
    }

    /** What these corrections of single rules come to. */
    synchronized List<Charge> due(List<Charge> corrections) {
        return corrections.stream()
                .map(charge -> due(charge, false))
                .filter(charge -> charge.tokens() != 0)
                .toList();
    }

    /** The charge, on the permit that the request really holds. */
    synchronized Charge onHeldPermit(Charge charge) {
        Line line = lines.get(new Id(charge));
        return line == null ? charge : on(line, charge, charge.tokens());
    }

    private Charge due(Charge charge, boolean mayBeginLine) {
        if (!charge.spec().isAllowance()) {
            return charge;
        }
        Line line = mayBeginLine
                ? lines.computeIfAbsent(new Id(charge), id -> new Line(charge.permit()))
                : lines.get(new Id(charge));
        return line == null ? charge : on(line, charge, line.add(charge));
    }

    private synchronized void confirm(Charge charge, Charge sent, Reading reading, boolean taken) {
        Line line = charge.spec().isAllowance() ? lines.get(new Id(charge)) : null;
        // A rule that fails open takes no permit.
        if (line != null && (!taken || (charge.permit() != 0 && !reading.counted()))) {
            line.add(charge.negated());
        } else if (line != null && sent.tokens() > 0) {
            line.degraded = reading.degraded();
        }
    }

    private static Charge on(Line line, Charge charge, long tokens) {
        boolean degraded = line.permit == 0 ? charge.degraded() : line.degraded;
        return new Charge(
                charge.owner(),
                charge.spec(),
                tokens,
                charge.maxWaitMillis(),
                charge.ageMillis(),
                degraded,
                line.permit);
    }

    /** Adds the charge to one on the same bucket, or to the list, and says where. The stricter rule speaks for both. */
    private static int merge(List<Charge> sent, Charge charge) {
        for (int i = 0; charge.spec().isAllowance() && i < sent.size(); i++) {
            Charge other = sent.get(i);
            if (new Id(other).equals(new Id(charge))) {
                BucketSpec spec = strictness(charge.spec()) > strictness(other.spec()) ? charge.spec() : other.spec();
                sent.set(
                        i,
                        new Charge(other.owner(), spec, other.tokens() + charge.tokens(), 0, 0, false, other.permit()));
                return i;
            }
        }
        sent.add(
                charge.degraded()
                        ? new Charge(charge.owner(), charge.spec(), charge.tokens(), 0, 0, false, charge.permit())
                        : charge);
        return sent.size() - 1;
    }

    private static int strictness(BucketSpec spec) {
        int ifStoreFails = switch (spec.onStoreFailure()) {
            case OPEN -> 0;
            case LOCAL -> 2;
            case CLOSED -> 4;
        };
        return spec.isTally() ? -1 : ifStoreFails + (spec.banMillis() > 0 ? 1 : 0);
    }
}

package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.store.Charge;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the limited calls inside a request share with it, and leave for its end. Thread-safe. */
final class InnerCalls {

    // A job may make any number of limited calls.
    private static final int MOST_PASSES = 1000;

    final Bill bill = new Bill();
    private final List<RuleDecision> passes = new ArrayList<>(0);
    private final Map<String, RuleDecision> reserved = new LinkedHashMap<>();

    /** One of them has been refused, which may be what the request ends in. */
    volatile boolean sawRefusal;

    /** A method's month goes back if its request is not served. A global one stands for a provider's, which was used. */
    synchronized void passed(RuleDecision pass) {
        if (Hold.of(pass).hasMonth() && !pass.key().isShared() && passes.size() < MOST_PASSES) {
            passes.add(pass);
        }
    }

    /** The charges that give their months back. */
    synchronized List<Charge> refundMonths() {
        return passes.stream()
                .flatMap(pass -> Hold.of(pass).refundMonths(pass.charge().rule()).stream())
                .toList();
    }

    /** A reservation's latest figures, which the request's caller is told. */
    synchronized void reserved(List<RuleDecision> figures) {
        figures.forEach(each -> reserved.put(each.rule(), each));
    }

    /** The request's own passes together with the reservations, one for each rule; null if there are no reservations. */
    synchronized @Nullable Decision shownWith(List<RuleDecision> own) {
        Map<String, RuleDecision> byRule = new LinkedHashMap<>();
        own.forEach(each -> byRule.put(each.rule(), each));
        byRule.putAll(reserved);
        return reserved.isEmpty() ? null : RuleDecision.fold(List.copyOf(byRule.values()));
    }
}

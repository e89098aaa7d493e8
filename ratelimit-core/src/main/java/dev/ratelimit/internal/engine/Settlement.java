package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Waiter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** What closes a reservation: one call to the store for all of its rules, and then the end of its admission. */
final class Settlement implements LongConsumer {

    private final Engine engine;
    private final Admission admission;
    private final List<RuleDecision> passes;
    private final @Nullable Admission request;

    /** {@code request} is the admission of the request whose headers show the reservation, if there is one. */
    Settlement(Engine engine, Admission admission, @Nullable Admission request) {
        this.engine = engine;
        this.admission = admission;
        this.request = request;
        passes = admission.passes();
        show(passes);
    }

    @Override
    public void accept(long actualCost) {
        List<List<Charge>> byRule =
                passes.stream().map(pass -> Hold.of(pass).close(actualCost)).toList();
        CompletableFuture<List<Reading>> sent =
                engine.adjust(byRule.stream().flatMap(List::stream).toList(), new StoreDeadline());
        Hold.whereObserversMayBlock().execute(() -> {
            List<Reading> answers = Waiter.join(sent);
            int from = 0;
            for (int i = 0; i < passes.size(); i++) {
                List<Charge> corrections = byRule.get(i);
                if (!corrections.isEmpty()) {
                    show(List.of(passes.get(i).after(corrections, answers.subList(from, from + corrections.size()))));
                }
                from += corrections.size();
            }
            admission.endAt(actualCost);
            passes.forEach(pass -> engine.observer().settled(pass, actualCost));
        });
    }

    private void show(List<RuleDecision> figures) {
        if (request != null) {
            request.inner().reserved(figures);
        }
    }
}

package dev.ratelimit.internal.reactor;

import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** The request that a subscriber serves. It is in Reactor's context under this class. */
public interface ReactiveRequest extends CurrentRequest {

    static @Nullable ReactiveRequest in(ContextView context) {
        return context.getOrDefault(ReactiveRequest.class, null);
    }

    /** Completes when {@link #call} can say without waiting who is calling, and what they owe these rules. */
    Mono<Void> identify(List<Rule> rules);

    /** Charges the request's own admission. A refusal is an error signal. */
    Mono<Void> admit(Supplier<List<RuleCharge>> charges);
}

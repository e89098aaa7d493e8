package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.LiveWatcher;
import dev.ratelimit.internal.observe.DecisionCounters;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The policy in force, and what keeps it current. */
@Configuration(proxyBeanMethods = false)
class LiveConfiguration {

    @Bean
    LivePolicy ratelimitPolicy(
            ConfiguredRules rules, Declarations declarations, DecisionCounters counters, Stores stores) {
        LivePolicy policy = new LivePolicy(rules.compiler(), rules.compile(), stores.clock(), counters::follow);
        declarations.onChange(() -> policy.configure(rules.compile()));
        return policy;
    }

    @Bean
    LiveEditor ratelimitEditor(LivePolicy policy, Stores stores, ObjectProvider<Stages> stages) {
        return new LiveEditor(
                policy,
                stores.services().liveEntries(),
                stores.clock(),
                (before, after) -> stages.ifAvailable(it -> it.checkEdit(before, after)));
    }

    @Bean
    LiveWatcher ratelimitWatcher(LiveEditor editor, LivePolicy policy, Stores stores) {

        return new LiveWatcher(editor, policy, stores.services().notices(), stores::suspect, stores::state);
    }
}

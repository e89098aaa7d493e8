package dev.ratelimit.replay.run;

import dev.ratelimit.internal.text.Names;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * What one configuration would have done with a log.
 *
 * @param refused by any rule or by the block list
 * @param bounds how a lack of memory made the figures inexact; empty if they are exact
 * @param warnings why the figures may be far off
 * @param notes what else the log could not show
 * @param refusedRequests by their place in the log's order
 */
public record Result(
        String file,
        long refused,
        long blocked,
        List<RuleResult> rules,
        Timeline timeline,
        List<String> bounds,
        List<String> warnings,
        List<String> notes,
        BitSet refusedRequests) {

    public Optional<RuleResult> rule(String name) {
        return rules.stream()
                .filter(rule -> Names.id(rule.name()).equals(Names.id(name)))
                .findFirst();
    }
}

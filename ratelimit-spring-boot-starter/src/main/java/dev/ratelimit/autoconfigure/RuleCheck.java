package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.rule.Rule;
import java.util.function.Consumer;

/** A bean that refuses rules which one part of the starter could not serve. */
@FunctionalInterface
interface RuleCheck extends Consumer<Rule> {}

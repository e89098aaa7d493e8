package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.rule.Plan;

/** Who is calling: the key that {@code client} stands for, and their plan. */
public record Caller(Key key, Plan plan) {}

package dev.ratelimit.internal.model;

import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A rule applies if every term of {@code when} holds and no term of {@code unless} does. */
public record Condition(List<Term> when, List<Term> unless) {

    public static final Condition NONE = new Condition(List.of(), List.of());

    /** Whether a term or a condition holds. */
    public enum Truth {
        NO,
        UNKNOWN,
        YES;

        public static Truth of(boolean holds) {
            return holds ? YES : NO;
        }
    }

    public boolean isNone() {
        return when.isEmpty() && unless.isEmpty();
    }

    public Stream<Term> terms() {
        return Stream.concat(when.stream(), unless.stream());
    }

    public boolean has(Predicate<Term.Kind> kinds) {
        return has(when, kinds) || has(unless, kinds);
    }

    public boolean isForGuests() {
        return has(when, kind -> kind == Term.Kind.ANONYMOUS);
    }

    /** Whether only someone who is signed in can meet it. */
    public boolean isForUsers() {
        return has(when, kind -> kind == Term.Kind.AUTHORITY || kind == Term.Kind.CLAIM);
    }

    /** One term that rules the call out is enough, whatever is unknown of the others. */
    public Truth test(Function<Term, Truth> terms) {
        Truth all = Truth.YES;
        for (int i = 0; i < when.size() + unless.size(); i++) {
            boolean wanted = i < when.size();
            Truth holds = terms.apply(wanted ? when.get(i) : unless.get(i - when.size()));
            if (holds == Truth.of(!wanted)) {
                return Truth.NO;
            }
            all = holds == Truth.UNKNOWN ? holds : all;
        }
        return all;
    }

    /** False if the rule never applies to a caller on this plan. */
    public boolean mayHoldOn(Plan plan) {
        return test(term -> term.kind() == Term.Kind.PLAN ? Truth.of(term.matches(plan)) : Truth.UNKNOWN) != Truth.NO;
    }

    private static boolean has(List<Term> terms, Predicate<Term.Kind> kinds) {
        for (int i = 0; i < terms.size(); i++) {
            if (kinds.test(terms.get(i).kind())) {
                return true;
            }
        }
        return false;
    }
}

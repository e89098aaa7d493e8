package dev.ratelimit.internal.model;

import dev.ratelimit.internal.text.Names;
import java.math.BigDecimal;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a plan or rule allows: some limits that all apply, everything, or nothing.
 *
 * @param lifted the kinds that are named as unlimited, which matters only {@link #over} other limits
 */
public record Limits(List<Limit> each, boolean zero, Set<Limit.Kind> lifted) {

    public static final Limits UNLIMITED = new Limits(List.of(), false);
    public static final Limits ZERO = new Limits(List.of(), true);

    public Limits(List<Limit> each, boolean zero) {
        this(each, zero, Set.of());
    }

    /** These in place of the kinds that they name, and the others as they are beneath. */
    public Limits over(Limits beneath) {
        return new Limits(
                Stream.concat(each.stream(), leftOf(beneath).each.stream()).toList(), zero);
    }

    /** What these do not replace of the limits beneath. {@code 0} and {@code unlimited} replace them all. */
    public Limits leftOf(Limits beneath) {
        Predicate<Limit.Kind> left = kind -> !(each.isEmpty() && lifted.isEmpty())
                && !lifted.contains(kind)
                && each.stream().noneMatch(limit -> limit.kind() == kind);
        return new Limits(
                beneath.each.stream().filter(limit -> left.test(limit.kind())).toList(),
                false,
                beneath.lifted.stream().filter(left).collect(Collectors.toSet()));
    }

    public Limits scaled(BigDecimal share) {
        return new Limits(each.stream().map(limit -> limit.scaled(share)).toList(), zero);
    }

    /** Under an operator's scale, as far as the algorithm can count. A month is what a customer bought, so it stays. */
    public Limits underScale(BigDecimal scale, Algorithm algorithm) {
        long most = algorithm == Algorithm.SLIDING_LOG ? Algorithm.LARGEST_LOG : Limit.LARGEST_COUNT;
        return new Limits(
                each.stream()
                        .map(limit -> limit.kind() == Limit.Kind.MONTH ? limit : limit.scaledUpTo(scale, most))
                        .toList(),
                zero);
    }

    /** Tokens per millisecond in the long run, to tell the more generous of two plans. */
    public double rate() {
        return zero
                ? 0
                : each.stream()
                        .filter(limit -> limit.kind() != Limit.Kind.CONCURRENT)
                        .mapToDouble(limit -> (double) limit.count() / limit.periodMillis())
                        .min()
                        .orElse(Double.POSITIVE_INFINITY);
    }

    @Override
    public String toString() {
        if (each.isEmpty() && lifted.isEmpty()) {
            return zero ? "0" : "unlimited";
        }
        return Stream.concat(
                        each.stream().map(Limit::toString),
                        lifted.stream().sorted().map(kind -> "unlimited " + Names.of(kind)))
                .collect(Collectors.joining(", "));
    }
}

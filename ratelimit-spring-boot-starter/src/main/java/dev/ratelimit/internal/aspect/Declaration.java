package dev.ratelimit.internal.aspect;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.MergedAnnotations;

/**
 * One annotation.
 *
 * @param origin the method or class that carries it, and its place among that element's annotations
 * @param named whether the name was given, and not generated
 */
record Declaration(RuleSpec spec, Origin origin, boolean named, Cost cost) {

    private static final Pattern WORD_START = Pattern.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])");

    record Origin(Object element, int index) {
        @Override
        public String toString() {
            return "@RateLimited on " + describe(element);
        }
    }

    /** SpEL, or else a number. */
    record Cost(@Nullable String expression, long fixed) {
        static Cost of(@Nullable Setting typed) {
            return typed != null && typed.text().startsWith("#")
                    ? new Cost(typed.text(), 0)
                    : new Cost(null, typed == null ? 1 : typed.number(0, Limit.LARGEST_COUNT));
        }
    }

    /** The annotation's cost, unless the properties or an operator set one. */
    Cost costUnder(Rule rule) {
        Setting top = rule.spec().fields().get(Field.COST);
        return top == null || top.layer() == Setting.Layer.ANNOTATION ? cost : new Cost(null, rule.cost());
    }

    boolean needsArguments(Rule rule) {
        return rule.reads(KeyPart.Source.EXPRESSION) || costUnder(rule).expression() != null;
    }

    /** The annotations on a method or class, and on what it overrides or implements. */
    static List<Declaration> on(AnnotatedElement element) {
        List<Declaration> found = new ArrayList<>();
        Map<Object, Integer> seen = new HashMap<>();
        MergedAnnotations.from(element, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY).stream(RateLimited.class)
                .forEach(annotation -> {
                    Object source = Objects.requireNonNull(annotation.getSource());
                    found.add(of(annotation.synthesize(), new Origin(source, seen.merge(source, 1, Integer::sum))));
                });
        return found;
    }

    static String describe(Object element) {
        if (element instanceof Method method) {
            return method.getDeclaringClass().getName() + "." + method.getName()
                    + Stream.of(method.getParameterTypes())
                            .map(Class::getSimpleName)
                            .collect(Collectors.joining(", ", "(", ")"));
        }
        return ((Class<?>) element).getName();
    }

    private static Declaration of(RateLimited annotation, Origin origin) {
        Map<Field, Setting> fields = new EnumMap<>(Field.class);
        BiConsumer<Field, List<String>> put = (field, values) -> {
            if (values.stream().anyMatch(value -> value.strip().startsWith("${"))) {
                throw new InvalidSettingException(
                        "The " + Names.of(field) + " of " + origin + " is a placeholder.",
                        "Name the rule, and set ratelimit.rules.NAME." + Names.of(field)
                                + ", which overrides the annotation.");
            }
            if (!values.isEmpty()) {
                fields.put(
                        field,
                        new Setting("The " + Names.of(field) + " of " + origin, Setting.Layer.ANNOTATION, values));
            }
        };
        put.accept(Field.LIMIT, List.of(annotation.limit()));
        put.accept(Field.KEY, List.of(annotation.key()));
        put.accept(Field.COST, annotation.cost().isEmpty() ? List.of() : List.of(annotation.cost()));
        boolean named = !annotation.value().isEmpty();
        String name = named ? annotation.value().strip() : generatedName(origin);
        if (name.matches("\\d+ ?/.*")) {
            throw new InvalidSettingException(
                    origin + " has the name '" + Setting.printable(name) + "', which looks like a limit.",
                    "Write limit = \"" + Setting.printable(name) + "\".");
        }
        return new Declaration(
                new RuleSpec(Setting.checkedName(name, origin.toString()), fields, Map.of()),
                origin,
                named,
                Cost.of(fields.get(Field.COST)));
    }

    private static String generatedName(Origin origin) {
        String words = origin.element() instanceof Method method
                ? method.getDeclaringClass().getSimpleName() + "-" + method.getName()
                : ((Class<?>) origin.element()).getSimpleName();
        String name = WORD_START.matcher(words).replaceAll("-").toLowerCase(Locale.ROOT);
        return name.replaceAll("[^a-z0-9]+", "-").replaceFirst("^-", "")
                + (origin.index() == 1 ? "" : "-" + origin.index());
    }
}

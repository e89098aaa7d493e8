package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.KeyParser;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.text.Setting;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.expression.Expression;
import org.springframework.expression.ExpressionParser;
import org.springframework.expression.ParseException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.util.ObjectUtils;
import org.springframework.util.StringUtils;

/** The SpEL in one method's keys and costs: checked at start-up, and evaluated on each call's arguments. */
final class Expressions {

    private static final ExpressionParser PARSER = new SpelExpressionParser();
    private static final ParameterNameDiscoverer PARAMETERS = new DefaultParameterNameDiscoverer();
    private static final SparseLog LOG = new SparseLog(Expressions.class);
    private static final List<String> POLYMORPHIC = List.of(
            "com.fasterxml.jackson.annotation.JsonTypeInfo",
            "jakarta.persistence.Inheritance",
            "jakarta.persistence.MappedSuperclass");

    private final Method method;
    private final List<String> names;
    // Each argument's index, under its names and as p0 and a0.
    private final Map<String, Integer> variables = new LinkedHashMap<>();
    private final Map<String, Expression> parsed = new ConcurrentHashMap<>();
    // Holds the reflection caches that every call's own context borrows.
    private final StandardEvaluationContext shared = new StandardEvaluationContext();

    Expressions(Method method, List<Declaration> declarations) {
        this.method = method;
        // An override may rename parameters, and a generated class has no names at all.
        declarations.forEach(declaration -> addParameters(declaration.origin().element()));
        addParameters(method);
        names = variables.keySet().stream().map(name -> "#" + name).toList();
        for (int index = 0; index < method.getParameterCount(); index++) {
            variables.putIfAbsent("p" + index, index);
            variables.putIfAbsent("a" + index, index);
        }
        for (Declaration declaration : declarations) {
            if (declaration.cost().expression() != null) {
                declaration.spec().get(Field.COST).ifPresent(cost -> check(cost.text(), cost));
            }
        }
    }

    long cost(Declaration declaration, Rule rule, @Nullable Object[] arguments) {
        Declaration.Cost cost = declaration.costUnder(rule);
        if (cost.expression() == null) {
            return cost.fixed();
        }
        // A caller's argument must not be able to make a call free, or to add tokens.
        if (evaluate(cost.expression(), arguments, "The call costs 1.") instanceof Number number
                && number.doubleValue() >= 0) {
            return (long) Math.ceil(number.doubleValue());
        }
        String where = "The cost of " + declaration.origin();
        LOG.once(where, "{} was not a number from 0 up. Such calls cost 1.", where);
        return 1;
    }

    @Nullable
    String key(KeyPart part, @Nullable Object[] arguments) {
        Object value =
                ObjectUtils.unwrapOptional(evaluate(part.name(), arguments, "The call counts by user or address."));
        if (value == null || value instanceof String) {
            return (String) value;
        }
        String text = ObjectUtils.nullSafeToString(value);
        if (text.equals(value.getClass().getName() + "@" + Integer.toHexString(value.hashCode()))) {
            LOG.once(
                    method + part.name(),
                    "The key {} of {} is an object with no toString, which would be a new caller every time. Such calls "
                            + "count by user or address. Name one of its properties instead.",
                    part.name(),
                    Declaration.describe(method));
            return null;
        }
        return text;
    }

    /** Checks a key against this method, which may have only named the rule that another method declared. */
    void checkKey(Setting key) {
        KeyParser.parse(key).stream()
                .filter(part -> part.source() == KeyPart.Source.EXPRESSION)
                .forEach(part -> check(part.name(), key));
    }

    private void addParameters(Object element) {
        String[] given = element instanceof Method named ? PARAMETERS.getParameterNames(named) : null;
        for (int index = 0; given != null && index < given.length; index++) {
            variables.putIfAbsent(given[index], index);
        }
    }

    private @Nullable Object evaluate(String expression, @Nullable Object[] arguments, String otherwise) {
        try {
            StandardEvaluationContext context = new StandardEvaluationContext();
            shared.applyDelegatesTo(context);
            variables.forEach((name, index) -> context.setVariable(name, arguments[index]));
            return parsed.computeIfAbsent(expression, PARSER::parseExpression).getValue(context);
        } catch (RuntimeException e) {
            LOG.failure(expression + " on " + Declaration.describe(method), e, otherwise);
            return null;
        }
    }

    private void check(String text, Setting setting) {
        try {
            String problem = problemIn(((SpelExpression) PARSER.parseExpression(text)).getAST());
            if (problem != null) {
                throw setting.invalid(text, problem);
            }
        } catch (ParseException e) {
            throw setting.invalid(text, "That is not valid SpEL: " + e.getSimpleMessage());
        }
    }

    private @Nullable String problemIn(SpelNode node) {
        if (node instanceof VariableReference
                && indexOf(node) == null
                && !node.toStringAST().equals("#this")) {
            return Declaration.describe(method) + " has no parameter " + node.toStringAST() + ". "
                    + (names.size() < method.getParameterCount()
                            ? "Compile with -parameters, or use #p0, #p1 and so on."
                            : "It has " + names + ".");
        }
        Integer index = node instanceof CompoundExpression ? indexOf(node.getChild(0)) : null;
        String problem = index == null ? null : missingProperty(node, method.getParameterTypes()[index]);
        for (int child = 0; problem == null && child < node.getChildCount(); child++) {
            problem = problemIn(node.getChild(child));
        }
        return problem;
    }

    private @Nullable Integer indexOf(SpelNode node) {
        return node instanceof VariableReference
                ? variables.get(node.toStringAST().substring(1))
                : null;
    }

    /** Names a property along a path such as {@code #order.customer.id} that the argument almost surely lacks. */
    private static @Nullable String missingProperty(SpelNode path, Class<?> root) {
        Class<?> type = root;
        for (int step = 1;
                step < path.getChildCount() && path.getChild(step) instanceof PropertyOrFieldReference property;
                step++) {
            Optional<Class<?>> next = typeOf(property.getName(), type);
            if (next.isEmpty()) {
                return mayHaveMore(type)
                        ? null
                        : type.getSimpleName() + " has no public property '" + property.getName()
                                + "'. Correct the name. If only a subclass has it, call its getter, as in #order.getTotal().";
            }
            type = next.get();
        }
        return null;
    }

    /** Looks where SpEL does: at getters, accessors in the style of records, and public fields. */
    private static Optional<Class<?>> typeOf(String property, Class<?> owner) {
        String suffix = StringUtils.capitalize(property);
        List<String> accessors = List.of(property, "get" + suffix, "is" + suffix, "get" + property, "is" + property);
        return Stream.<Class<?>>concat(
                        Stream.of(owner.getMethods())
                                .filter(method -> method.getParameterCount() == 0
                                        && !method.isBridge()
                                        && accessors.contains(method.getName()))
                                .map(Method::getReturnType),
                        Stream.of(owner.getFields())
                                .filter(field -> field.getName().equals(property))
                                .map(field -> field.getType()))
                .findFirst();
    }

    /** Whether values are likely to be of a subtype, or to have properties that their class does not declare. */
    private static boolean mayHaveMore(Class<?> type) {
        // Reflection calls interfaces and arrays abstract, and primitives too.
        return (Modifier.isAbstract(type.getModifiers()) && !type.isPrimitive())
                || type.isSealed()
                || type == Object.class
                || type == Optional.class
                || type == Class.class
                || Map.class.isAssignableFrom(type)
                || Throwable.class.isAssignableFrom(type)
                || POLYMORPHIC.stream().anyMatch(MergedAnnotations.from(type)::isPresent);
    }
}

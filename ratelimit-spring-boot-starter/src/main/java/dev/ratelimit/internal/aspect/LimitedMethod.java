package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.KeyParser;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.text.Setting;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.expression.Expression;
import org.springframework.expression.ExpressionParser;
import org.springframework.expression.ParseException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.util.ObjectUtils;

/** A method with its annotations, and the means to read keys and costs from its arguments. */
public final class LimitedMethod {

    private static final ExpressionParser PARSER = new SpelExpressionParser();
    private static final ParameterNameDiscoverer PARAMETERS = new DefaultParameterNameDiscoverer();
    private static final SparseLog LOG = new SparseLog(LimitedMethod.class);

    private final Method method;
    private final List<Declaration> declarations;
    private final boolean mapped;
    private final Returns returns;
    private final Map<String, Integer> parameters = new LinkedHashMap<>();
    private final Map<String, Expression> expressions = new ConcurrentHashMap<>();
    private final Map<Setting, Cost> costs = new HashMap<>();
    // Holds the reflection caches that every call's own context borrows.
    private final StandardEvaluationContext shared = new StandardEvaluationContext();

    /** SpEL, or else a number. */
    private record Cost(@Nullable String expression, long fixed) {}

    LimitedMethod(Method method, List<Declaration> declarations, boolean mapped) {
        this.mapped = mapped;
        returns = Returns.of(method);
        this.method = method;
        this.declarations = declarations;
        // An override may rename parameters, and a generated class has no names at all.
        declarations.forEach(declaration -> addParameters(declaration.origin().element()));
        addParameters(method);
        for (Declaration declaration : declarations) {
            declaration.spec().get(Field.COST).ifPresent(cost -> costs.put(cost, read(cost)));
        }
    }

    Method method() {
        return method;
    }

    List<Declaration> declarations() {
        return declarations;
    }

    /** Whether a controller maps requests or messages to it. */
    boolean mapped() {
        return mapped;
    }

    Returns returns() {
        return returns;
    }

    /** What a call costs under each of the method's rules, by rule id; empty where its arguments decide. */
    public Map<String, OptionalLong> fixedCosts(RuleSet rules) {
        Map<String, OptionalLong> byRule = new LinkedHashMap<>();
        for (Declaration declaration : declarations) {
            Rule rule = Objects.requireNonNull(rules.rule(declaration.spec().id()));
            Cost cost = costOf(declaration, rule);
            byRule.putIfAbsent(
                    rule.id(), cost.expression() == null ? OptionalLong.of(cost.fixed()) : OptionalLong.empty());
        }
        return byRule;
    }

    boolean needsArguments(Declaration declaration, Rule rule) {
        return rule.reads(KeyPart.Source.EXPRESSION)
                || costOf(declaration, rule).expression() != null;
    }

    /** Checks a key against this method, which may have only named the rule that another method declared. */
    void checkKey(Setting key) {
        KeyParser.parse(key).stream()
                .filter(part -> part.source() == KeyPart.Source.EXPRESSION)
                .forEach(part -> check(part.name(), key));
    }

    long cost(Declaration declaration, Rule rule, @Nullable Object[] arguments) {
        Cost read = costOf(declaration, rule);
        if (read.expression() == null) {
            return read.fixed();
        }
        // A caller's argument must not be able to make a call free, or to add tokens.
        if (evaluate(read.expression(), arguments, "The call costs 1.") instanceof Number number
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

    /** The annotation's cost, unless the properties or an operator set one. */
    private Cost costOf(Declaration declaration, Rule rule) {
        Setting own = declaration.spec().fields().get(Field.COST);
        boolean overridden = rule.spec()
                .get(Field.COST)
                .filter(cost -> cost.layer() != Setting.Layer.ANNOTATION)
                .isPresent();
        return own == null || overridden ? new Cost(null, rule.cost()) : Objects.requireNonNull(costs.get(own));
    }

    private Cost read(Setting cost) {
        if (!cost.text().startsWith("#")) {
            return new Cost(null, cost.number(0, Limit.LARGEST_COUNT));
        }
        check(cost.text(), cost);
        return new Cost(cost.text(), 0);
    }

    private void addParameters(Object element) {
        String[] names = element instanceof Method named ? PARAMETERS.getParameterNames(named) : null;
        for (int index = 0; names != null && index < names.length; index++) {
            parameters.putIfAbsent(names[index], index);
        }
    }

    private @Nullable Object evaluate(String expression, @Nullable Object[] arguments, String otherwise) {
        try {
            StandardEvaluationContext context = new StandardEvaluationContext();
            shared.applyDelegatesTo(context);
            for (int index = 0; index < arguments.length; index++) {
                context.setVariable("p" + index, arguments[index]);
                context.setVariable("a" + index, arguments[index]);
            }
            parameters.forEach((name, index) -> context.setVariable(name, arguments[index]));
            return expressions
                    .computeIfAbsent(expression, PARSER::parseExpression)
                    .getValue(context);
        } catch (RuntimeException e) {
            LOG.failure(expression + " on " + Declaration.describe(method), e, otherwise);
            return null;
        }
    }

    private void check(String text, Setting setting) {
        SpelNode tree;
        try {
            tree = ((SpelExpression) PARSER.parseExpression(text)).getAST();
        } catch (ParseException e) {
            throw setting.invalid(text, "That is not valid SpEL: " + e.getSimpleMessage());
        }
        List<String> names =
                parameters.keySet().stream().map(name -> "#" + name).toList();
        Set<String> known = new HashSet<>(names);
        known.add("#this");
        IntStream.range(0, method.getParameterCount())
                .forEach(index -> known.addAll(List.of("#p" + index, "#a" + index)));
        variables(tree)
                .filter(variable -> !known.contains(variable))
                .findFirst()
                .ifPresent(variable -> {
                    String fix = names.size() < method.getParameterCount()
                            ? "Compile with -parameters, or use #p0, #p1 and so on."
                            : "It has " + names + ".";
                    throw setting.invalid(
                            text, Declaration.describe(method) + " has no parameter " + variable + ". " + fix);
                });
        MissingProperties.in(tree, this::typeOf).findFirst().ifPresent(missing -> {
            throw setting.invalid(
                    text,
                    missing
                            + ". Correct the name. If only a subclass has it, call its getter, as in #order.getTotal().");
        });
    }

    private Class<?> typeOf(String variable) {
        Integer index = parameters.get(variable.substring(1));
        if (index == null && variable.matches("#[pa]\\d+")) {
            index = Integer.valueOf(variable.substring(2));
        }
        return index == null ? Object.class : method.getParameterTypes()[index];
    }

    private static Stream<String> variables(SpelNode node) {
        return node instanceof VariableReference
                ? Stream.of(node.toStringAST())
                : IntStream.range(0, node.getChildCount())
                        .mapToObj(node::getChild)
                        .flatMap(LimitedMethod::variables);
    }
}

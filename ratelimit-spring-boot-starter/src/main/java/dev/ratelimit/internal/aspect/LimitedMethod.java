package dev.ratelimit.internal.aspect;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.KotlinDetector;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** A method with the annotations that apply to it. */
public final class LimitedMethod {

    private static final boolean REACTOR = isPresent("reactor.core.publisher.Mono");
    private static final boolean COROUTINES = isPresent("kotlinx.coroutines.reactor.MonoKt");
    private static final String CONTROLLER = "org.springframework.stereotype.Controller";
    // @QueryMapping, @GetMapping and the like carry one of these.
    private static final List<String> MAPPINGS = List.of(
            "org.springframework.web.bind.annotation.RequestMapping",
            "org.springframework.graphql.data.method.annotation.SchemaMapping",
            "org.springframework.graphql.data.method.annotation.BatchMapping",
            "org.springframework.graphql.data.federation.EntityMapping",
            "org.springframework.messaging.handler.annotation.MessageMapping",
            "org.springframework.messaging.simp.annotation.SubscribeMapping");

    private final Method method;
    private final List<Declaration> declarations;
    private final boolean mapped;
    private final Returns returns;
    private final Expressions expressions;

    /** When a method does its work: as it is called, or for each subscriber. Telling needs no reactive library. */
    enum Returns {
        AT_ONCE,
        /** A {@code Mono}, a {@code Flux} or a plain {@code Publisher}. */
        PUBLISHER,
        /** A Kotlin {@code Flow}. */
        FLOW,
        /** A Kotlin {@code suspend} function, which Spring AOP presents as a publisher. */
        SUSPENDING
    }

    private LimitedMethod(Method method, List<Declaration> declarations, boolean mapped) {
        this.method = method;
        this.declarations = declarations;
        this.mapped = mapped;
        returns = returnsOf(method);
        expressions = new Expressions(method, declarations);
    }

    /**
     * Works out which methods a class's annotations apply to, and refuses those that no proxy can intercept. With class
     * proxies, beans are subclassed even if they have interfaces.
     */
    static Map<Method, LimitedMethod> allOf(Class<?> type, boolean classProxies) {
        if (!AnnotationUtils.isCandidateClass(type, RateLimited.class)) {
            return Map.of();
        }
        List<Declaration> onClass = Declaration.on(type);
        boolean controller = has(type, CONTROLLER);
        Map<Method, LimitedMethod> methods = new HashMap<>();
        for (Method method : methodsToRead(type)) {
            List<Declaration> declarations = new ArrayList<>(Declaration.on(method));
            boolean mapped = controller && MAPPINGS.stream().anyMatch(mapping -> has(method, mapping));
            if (controller ? mapped : isBusinessMethod(method)) {
                declarations.addAll(onClass);
            }
            // A generic method and its override have different signatures, but only the override runs.
            if (declarations.isEmpty()
                    || !AopUtils.getMostSpecificMethod(method, type).equals(method)) {
                continue;
            }
            String obstacle = obstacle(type, method, classProxies);
            if (!obstacle.isEmpty()) {
                throw new InvalidSettingException(
                        "@RateLimited applies to " + Declaration.describe(method) + ", which is " + obstacle
                                + ", so a proxy cannot intercept it.",
                        "Make it a public instance method, and neither it nor its class final.");
            }
            methods.put(method, new LimitedMethod(method, declarations, mapped));
        }
        return methods;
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

    Expressions expressions() {
        return expressions;
    }

    /** What a call costs under each of the method's rules, by rule id; empty where its arguments decide. */
    public Map<String, OptionalLong> fixedCosts(RuleSet rules) {
        Map<String, OptionalLong> byRule = new LinkedHashMap<>();
        for (Declaration declaration : declarations) {
            Rule rule = Objects.requireNonNull(rules.rule(declaration.spec().id()));
            Declaration.Cost cost = declaration.costUnder(rule);
            byRule.putIfAbsent(
                    rule.id(), cost.expression() == null ? OptionalLong.of(cost.fixed()) : OptionalLong.empty());
        }
        return byRule;
    }

    private static Returns returnsOf(Method method) {
        if (COROUTINES && KotlinDetector.isSuspendingFunction(method)) {
            return Returns.SUSPENDING;
        }
        return switch (method.getReturnType().getName()) {
            case "reactor.core.publisher.Mono", "reactor.core.publisher.Flux", "org.reactivestreams.Publisher" ->
                REACTOR ? Returns.PUBLISHER : Returns.AT_ONCE;
            case "kotlinx.coroutines.flow.Flow" -> COROUTINES ? Returns.FLOW : Returns.AT_ONCE;
            default -> Returns.AT_ONCE;
        };
    }

    private static List<Method> methodsToRead(Class<?> type) {
        try {
            return List.of(ReflectionUtils.getUniqueDeclaredMethods(type, ReflectionUtils.USER_DECLARED_METHODS));
        } catch (IllegalStateException missingOptionalClass) {
            // Spring cannot proxy such a class either. Libraries have them, and must not stop start-up.
            return List.of();
        }
    }

    /** Why a proxy cannot intercept the method; empty if it can. */
    private static String obstacle(Class<?> type, Method method, boolean classProxies) {
        boolean subclassed = !Proxy.isProxyClass(type)
                && !ClassUtils.isLambdaClass(type)
                && (classProxies || ClassUtils.getAllInterfacesForClass(type).length == 0);
        int barred = Modifier.PRIVATE | Modifier.STATIC | (subclassed ? Modifier.FINAL : 0);
        String obstacle = subclassed && Modifier.isFinal(type.getModifiers())
                ? "in a final class"
                : Modifier.toString(method.getModifiers() & barred);
        return obstacle.isEmpty() && subclassed && isHiddenFrom(type, method)
                ? "package-private in another package than " + type.getName()
                : obstacle;
    }

    private static boolean isHiddenFrom(Class<?> type, Method method) {
        return (method.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) == 0
                && !method.getDeclaringClass().getPackageName().equals(type.getPackageName());
    }

    private static boolean isBusinessMethod(Method method) {
        return Modifier.isPublic(method.getModifiers())
                && !Modifier.isStatic(method.getModifiers())
                && !ReflectionUtils.isObjectMethod(method);
    }

    private static boolean has(AnnotatedElement element, String annotation) {
        return MergedAnnotations.from(element, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY)
                .isPresent(annotation);
    }

    private static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, LimitedMethod.class.getClassLoader());
    }
}

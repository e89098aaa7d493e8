package dev.ratelimit.internal.aspect;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.rules.KeyParser;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Every annotation in the application. Bean types are scanned at start-up; a class that shows up only when its bean is
 * made is added then.
 */
public final class Declarations {

    private final Placement placement;
    private final Map<Class<?>, Map<Method, LimitedMethod>> byClass = new ConcurrentHashMap<>();
    private final Map<String, Set<Declaration>> byRule = new LinkedHashMap<>();
    private final Map<Class<?>, Collection<LimitedMethod>> limited = new LinkedHashMap<>();
    private volatile Runnable onChange = () -> {};

    /** With class proxies, beans are subclassed even if they have interfaces. */
    public Declarations(boolean classProxies) {
        placement = new Placement(classProxies);
    }

    /** Reads the annotations of every bean whose type can be told without making it. */
    public void scanAll(ListableBeanFactory beans) {
        // Unlike the bean definitions, this includes objects that were registered ready-made.
        Stream.of(beans.getBeanNamesForType(Object.class, true, false))
                .map(name -> beans.getType(name, false))
                .filter(Objects::nonNull)
                .forEach(this::scan);
    }

    /** Reads a class's annotations, and says whether it has any. */
    boolean scan(Class<?> type) {
        return !methodsOf(type).isEmpty();
    }

    /** The limited methods of every class that was scanned. */
    public Stream<Method> limitedMethods() {
        return byClass.values().stream().flatMap(methods -> methods.keySet().stream());
    }

    /** The limited methods of a class that was scanned. */
    Set<Method> limitedMethods(Class<?> type) {
        return byClass.getOrDefault(ClassUtils.getUserClass(type), Map.of()).keySet();
    }

    public void onChange(Runnable listener) {
        onChange = listener;
    }

    /** The annotation layer of every declared rule. */
    public synchronized List<RuleSpec> specs(Set<String> ruleIdsInProperties) {
        check(ruleIdsInProperties);
        return byRule.values().stream().map(Declarations::merged).toList();
    }

    /** Refuses a name that nothing defines, and a key that does not fit one of its methods. */
    private void check(Set<String> ruleIdsInProperties) {
        for (Collection<LimitedMethod> methods : limited.values()) {
            for (LimitedMethod method : methods) {
                for (Declaration declaration : method.declarations()) {
                    RuleSpec spec = merged(
                            Objects.requireNonNull(byRule.get(declaration.spec().id())));
                    spec.get(Field.KEY).ifPresent(method::checkKey);
                    if (declaration.named()
                            && spec.get(Field.LIMIT).isEmpty()
                            && !ruleIdsInProperties.contains(spec.id())) {
                        throw new InvalidSettingException(
                                declaration.origin() + " names the rule '" + spec.name() + "', which does not exist.",
                                "Give the annotation a limit, or define ratelimit.rules." + spec.name() + ".");
                    }
                }
            }
        }
    }

    /** Names a method under this rule that is no handler, and does its work as it is called. */
    public synchronized Optional<String> plainServiceMethod(String ruleId) {
        return limited.values().stream()
                .flatMap(Collection::stream)
                .filter(method -> !method.mapped() && method.returns() == Returns.AT_ONCE)
                .filter(method -> method.declarations().stream()
                        .anyMatch(declaration -> declaration.spec().id().equals(ruleId)))
                .map(method -> Declaration.describe(method.method()))
                .findFirst();
    }

    /** The ids of the rules that a method's annotations name. */
    public Stream<String> ruleIds(Method method, Class<?> targetClass) {
        return Stream.ofNullable(find(method, targetClass))
                .flatMap(found -> found.declarations().stream())
                .map(declaration -> declaration.spec().id());
    }

    public @Nullable LimitedMethod find(Method method, Class<?> targetClass) {
        Map<Method, LimitedMethod> methods = methodsOf(targetClass);
        LimitedMethod direct = methods.get(method);
        return direct != null || methods.isEmpty()
                ? direct
                : methods.get(AopUtils.getMostSpecificMethod(method, targetClass));
    }

    private Map<Method, LimitedMethod> methodsOf(Class<?> type) {
        Class<?> userClass = ClassUtils.getUserClass(type);
        Map<Method, LimitedMethod> known = byClass.get(userClass);
        if (known != null) {
            return known;
        }
        Map<Method, LimitedMethod> methods = placement.limitedMethods(userClass);
        if (!methods.isEmpty()) {
            register(userClass, methods);
        }
        // Only now, so that no call finds a method whose rule is not in force yet.
        byClass.put(userClass, methods);
        return methods;
    }

    /** A class that is refused leaves no trace: it is refused again next time, and spoils no other. */
    private synchronized void register(Class<?> type, Map<Method, LimitedMethod> methods) {
        Map<String, Set<Declaration>> before = new LinkedHashMap<>(byRule);
        limited.put(type, methods.values());
        try {
            methods.values().forEach(method -> method.declarations().forEach(this::add));
            onChange.run();
        } catch (RuntimeException e) {
            limited.remove(type);
            byRule.clear();
            byRule.putAll(before);
            throw e;
        }
    }

    private void add(Declaration declaration) {
        String id = declaration.spec().id();
        Set<Declaration> namesakes = new LinkedHashSet<>(byRule.getOrDefault(id, Set.of()));
        namesakes.forEach(other -> checkAgreement(other, declaration));
        namesakes.add(declaration);
        byRule.put(id, namesakes);
    }

    private static void checkAgreement(Declaration one, Declaration other) {
        if (one.origin().equals(other.origin())) {
            return;
        }
        String both = one.origin() + " and " + other.origin();
        if (!one.named() && !other.named()) {
            throw new InvalidSettingException(
                    both + " both get the name '" + one.spec().name() + "'.",
                    "Give one of them a name, as in @RateLimited(value = \"export\", limit = \"5/min\").");
        }
        if (differ(one, other, Field.LIMIT, LimitsParser::parse) || differ(one, other, Field.KEY, KeyParser::parse)) {
            throw new InvalidSettingException(
                    both + " declare the rule '" + one.spec().name() + "' with different limits or keys.",
                    "Declare it once and only name it elsewhere, or use two names.");
        }
    }

    private static boolean differ(Declaration one, Declaration other, Field field, Function<Setting, Object> meaning) {
        return Stream.of(one, other)
                        .flatMap(it -> it.spec().get(field).stream())
                        .map(meaning)
                        .distinct()
                        .count()
                > 1;
    }

    /** Costs belong to methods, so the rule lists them all. */
    private static RuleSpec merged(Set<Declaration> namesakes) {
        RuleSpec spec = namesakes.stream()
                .map(Declaration::spec)
                .reduce(RuleSpec::overriddenBy)
                .orElseThrow();
        List<String> costs = namesakes.stream()
                .map(it -> it.spec().get(Field.COST).map(Setting::text).orElse("1"))
                .distinct()
                .toList();
        return spec.get(Field.COST)
                .map(cost -> spec.overriddenBy(new RuleSpec(
                        spec.name(), Map.of(Field.COST, new Setting(cost.where(), cost.layer(), costs)), Map.of())))
                .orElse(spec);
    }

    /** Works out which methods a class's annotations apply to, and refuses those that no proxy can intercept. */
    private static final class Placement {

        private static final String CONTROLLER = "org.springframework.stereotype.Controller";
        // @QueryMapping, @GetMapping and the like carry one of these.
        private static final List<String> MAPPINGS = List.of(
                "org.springframework.web.bind.annotation.RequestMapping",
                "org.springframework.graphql.data.method.annotation.SchemaMapping",
                "org.springframework.graphql.data.method.annotation.BatchMapping",
                "org.springframework.graphql.data.federation.EntityMapping",
                "org.springframework.messaging.handler.annotation.MessageMapping",
                "org.springframework.messaging.simp.annotation.SubscribeMapping");

        private final boolean classProxies;

        Placement(boolean classProxies) {
            this.classProxies = classProxies;
        }

        Map<Method, LimitedMethod> limitedMethods(Class<?> type) {
            if (!AnnotationUtils.isCandidateClass(type, RateLimited.class)) {
                return Map.of();
            }
            List<Declaration> onClass = Declaration.on(type);
            boolean controller = has(type, CONTROLLER);
            Map<Method, LimitedMethod> methods = new HashMap<>();
            for (Method method : methodsToRead(type)) {
                List<Declaration> own = Declaration.on(method);
                List<Declaration> declarations = new ArrayList<>(own);
                boolean mapped = controller && MAPPINGS.stream().anyMatch(mapping -> has(method, mapping));
                if (controller ? mapped : isBusinessMethod(method)) {
                    declarations.addAll(onClass);
                }
                // A generic method and its override have different signatures, but only the override runs.
                if (declarations.isEmpty()
                        || !AopUtils.getMostSpecificMethod(method, type).equals(method)) {
                    continue;
                }
                String obstacle = obstacle(type, method);
                if (obstacle.isEmpty()) {
                    methods.put(method, new LimitedMethod(method, declarations, mapped));
                } else {
                    throw new InvalidSettingException(
                            "@RateLimited applies to " + Declaration.describe(method) + ", which is " + obstacle
                                    + ", so a proxy cannot intercept it.",
                            "Make it a public instance method, and neither it nor its class final.");
                }
            }
            return methods;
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
        private String obstacle(Class<?> type, Method method) {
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
    }
}

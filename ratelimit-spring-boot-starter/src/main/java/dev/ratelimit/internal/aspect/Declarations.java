package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.KeyParser;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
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
import org.springframework.util.ClassUtils;

/**
 * Every annotation in the application. Bean types are scanned at start-up; a class that shows up only when its bean is
 * made is added then.
 */
public final class Declarations {

    private final boolean classProxies;
    private final Map<Class<?>, Map<Method, LimitedMethod>> byClass = new ConcurrentHashMap<>();
    private final Map<String, Set<Declaration>> byRule = new LinkedHashMap<>();
    private final List<LimitedMethod> limited = new ArrayList<>();
    private volatile Runnable onChange = () -> {};

    /** With class proxies, beans are subclassed even if they have interfaces. */
    public Declarations(boolean classProxies) {
        this.classProxies = classProxies;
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

    /** The annotation layer of every declared rule. Refuses a name that nothing defines, and a key that does not fit a method. */
    public synchronized List<RuleSpec> specs(Set<String> ruleIdsInProperties) {
        Map<String, RuleSpec> specs = new LinkedHashMap<>();
        byRule.forEach((id, namesakes) -> specs.put(id, merged(namesakes)));
        for (LimitedMethod method : limited) {
            for (Declaration declaration : method.declarations()) {
                RuleSpec spec =
                        Objects.requireNonNull(specs.get(declaration.spec().id()));
                spec.get(Field.KEY).ifPresent(method.expressions()::checkKey);
                if (declaration.named()
                        && spec.get(Field.LIMIT).isEmpty()
                        && !ruleIdsInProperties.contains(spec.id())) {
                    throw new InvalidSettingException(
                            declaration.origin() + " names the rule '" + spec.name() + "', which does not exist.",
                            "Give the annotation a limit, or define ratelimit.rules." + spec.name() + ".");
                }
            }
        }
        return List.copyOf(specs.values());
    }

    /** Names a method under this rule that is no handler, and does its work as it is called. */
    public synchronized Optional<String> plainServiceMethod(String ruleId) {
        return limited.stream()
                .filter(method -> !method.mapped() && method.returns() == LimitedMethod.Returns.AT_ONCE)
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
        Map<Method, LimitedMethod> methods = LimitedMethod.allOf(userClass, classProxies);
        if (!methods.isEmpty()) {
            register(methods.values());
        }
        // Only now, so that no call finds a method whose rule is not in force yet.
        byClass.put(userClass, methods);
        return methods;
    }

    /** A class that is refused leaves no trace: it is refused again next time, and spoils no other. */
    private synchronized void register(Collection<LimitedMethod> methods) {
        Map<String, Set<Declaration>> before = new LinkedHashMap<>(byRule);
        limited.addAll(methods);
        try {
            methods.forEach(method -> method.declarations().forEach(this::add));
            onChange.run();
        } catch (RuntimeException e) {
            limited.removeAll(methods);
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
}

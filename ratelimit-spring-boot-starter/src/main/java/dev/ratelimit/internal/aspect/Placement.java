package dev.ratelimit.internal.aspect;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Works out which methods a class's annotations apply to, and refuses those that no proxy can intercept. */
final class Placement {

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

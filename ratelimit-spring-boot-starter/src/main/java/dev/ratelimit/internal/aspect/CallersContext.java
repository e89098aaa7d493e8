package dev.ratelimit.internal.aspect;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;
import org.springframework.context.i18n.LocaleContext;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** The user, request, locale and log context of a thread, for a method's body that runs later or elsewhere. */
final class CallersContext {

    private static final boolean SECURITY =
            find("org.springframework.security.core.context.SecurityContextHolder") != null;
    // By name, because this package works without Spring's web classes.
    private static final @Nullable Class<?> REQUESTS =
            find("org.springframework.web.context.request.RequestContextHolder");

    private final List<Runnable> installers = new ArrayList<>(4);

    /** Takes the current thread's. */
    CallersContext() {
        Map<String, String> log = Objects.requireNonNullElse(MDC.getCopyOfContextMap(), Map.of());
        installers.add(() -> MDC.setContextMap(log));
        LocaleContext locale = LocaleContextHolder.getLocaleContext();
        installers.add(() -> LocaleContextHolder.setLocaleContext(locale));
        if (REQUESTS != null) {
            Method getter = ClassUtils.getMethod(REQUESTS, "getRequestAttributes");
            Method setter = ClassUtils.getMethod(REQUESTS, "setRequestAttributes", getter.getReturnType());
            Object request = ReflectionUtils.invokeMethod(getter, null);
            installers.add(() -> ReflectionUtils.invokeMethod(setter, null, request));
        }
        if (SECURITY) {
            installers.add(User.current());
        }
    }

    <T> T around(Supplier<T> work) {
        CallersContext own = new CallersContext();
        installers.forEach(Runnable::run);
        try {
            return work.get();
        } finally {
            own.installers.forEach(Runnable::run);
        }
    }

    private static @Nullable Class<?> find(String type) {
        ClassLoader loader = CallersContext.class.getClassLoader();
        return ClassUtils.isPresent(type, loader) ? ClassUtils.resolveClassName(type, loader) : null;
    }

    /** Loaded only where Spring Security is. */
    private static final class User {

        /** The thread may since have put another user into the same context, as a job does for each of its customers. */
        static Runnable current() {
            SecurityContext context = SecurityContextHolder.getContext();
            SecurityContext copy = SecurityContextHolder.createEmptyContext();
            copy.setAuthentication(context.getAuthentication());
            return () -> SecurityContextHolder.setContext(context.equals(copy) ? context : copy);
        }
    }
}

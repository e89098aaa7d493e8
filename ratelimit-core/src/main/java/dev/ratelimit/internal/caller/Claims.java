package dev.ratelimit.internal.caller;

import java.lang.reflect.Method;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds a claim in the objects that stand for a signed-in user. It parses no token: their sign-in has verified these. */
public final class Claims {

    // By name, because Spring Security, each JWT library and an application's own classes share no interface.
    private static final ClassValue<Optional<Method>> GETTER = new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
            return Stream.of("getClaims", "claims", "getTokenAttributes", "getAttributes")
                    .flatMap(name -> Stream.of(type.getMethods())
                            .filter(method -> method.getName().equals(name)))
                    .filter(method -> method.getParameterCount() == 0
                            && Map.class.isAssignableFrom(method.getReturnType())
                            && method.trySetAccessible())
                    .findFirst();
        }
    };

    private Claims() {}

    /** The value, or the items of a list, from the first holder that is a map with this claim or has a getter of one. */
    public static List<String> find(String name, @Nullable Object... holders) {
        for (Object holder : holders) {
            Object value = holder == null ? null : read(name, holder);
            if (value instanceof Collection<?> items) {
                return items.stream().map(String::valueOf).toList();
            } else if (value != null) {
                return List.of(value.toString());
            }
        }
        return List.of();
    }

    private static @Nullable Object read(String name, Object holder) {
        try {
            Method getter = GETTER.get(holder.getClass()).orElse(null);
            return (getter == null ? holder : getter.invoke(holder)) instanceof Map<?, ?> map ? map.get(name) : null;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unreadable) {
            // Such as an entity's lazy collection. The request must not fail for it.
            return null;
        }
    }
}

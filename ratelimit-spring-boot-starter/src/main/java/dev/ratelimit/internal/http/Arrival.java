package dev.ratelimit.internal.http;

import dev.ratelimit.internal.key.Address;
import java.lang.reflect.Method;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** A request as it came in, before the server or Spring acted on any forwarded header. */
public interface Arrival {

    /** The server's own answer, which under its forwarding can be any text from a header. */
    Address reported();

    /** The other end of the connection; null where the server does not tell. */
    @Nullable
    Address socket();

    /** The lines of a header, joined; empty if there are none. */
    String lines(String header);

    default Address peer() {
        return Objects.requireNonNullElseGet(socket(), this::reported);
    }

    /** A Unix socket has the unknown address. */
    static Address of(@Nullable Object socketAddress) {
        return socketAddress instanceof InetSocketAddress socket && socket.getAddress() != null
                ? Address.of(socket.getAddress().getAddress())
                : Address.UNKNOWN;
    }

    /**
     * Asks Jetty, Undertow and Reactor Netty who is at the other end of the socket, which they no longer report once their
     * forwarding is on. The getters are found by name, since each version has its own request class in Jetty.
     */
    final class Sockets {

        private static final ClassValue<List<Method>> GETTERS = new ClassValue<>() {
            @Override
            protected List<Method> computeValue(Class<?> request) {
                if (request.getName().startsWith("org.eclipse.jetty.")) {
                    return chain(
                            request,
                            "getRequest",
                            "getConnectionMetaData",
                            "getConnection",
                            "getEndPoint",
                            "getRemoteSocketAddress");
                } else if (request.getName().startsWith("reactor.netty.")) {
                    return chain(request, "connectionRemoteAddress");
                }
                return request.getName().startsWith("io.undertow.")
                        ? chain(request, "getExchange", "getConnection", "getPeerAddress")
                        : List.of();
            }
        };

        private Sockets() {}

        /** Of the server's own request object. Null on any other server. */
        public static @Nullable Address peer(Object request) {
            List<Method> getters = GETTERS.get(request.getClass());
            if (getters.isEmpty()) {
                return null;
            }
            Object value = request;
            for (Method getter : getters) {
                value = value == null ? null : ReflectionUtils.invokeMethod(getter, value);
            }
            return of(value);
        }

        private static List<Method> chain(Class<?> start, String... names) {
            List<Method> getters = new ArrayList<>();
            Class<?> type = start;
            for (String name : names) {
                Method getter = ClassUtils.getMethodIfAvailable(type, name, new Class<?>[0]);
                if (getter == null || !getter.trySetAccessible()) {
                    return List.of();
                }
                getters.add(getter);
                type = getter.getReturnType();
            }
            return List.copyOf(getters);
        }
    }
}

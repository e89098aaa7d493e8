package dev.ratelimit.internal.servlet.address;

import dev.ratelimit.internal.key.Address;
import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.Method;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A request as it came in, before the server acted on any forwarded header.
 *
 * @param peer the other end of the connection
 * @param hops the lines of the address header, joined
 */
record Arrival(Address peer, String hops) {

    static final String ATTRIBUTE = Arrival.class.getName();

    static Arrival of(HttpServletRequest request, String header) {
        if (request.getAttribute(ATTRIBUTE) instanceof Arrival noted) {
            return noted;
        }
        Address socket = Sockets.peer(request);
        return new Arrival(socket == null ? reported(request) : socket, lines(request, header));
    }

    /** Quicker than {@link #of}, which parses an address. */
    static boolean hasHops(HttpServletRequest request, String header) {
        return request.getAttribute(ATTRIBUTE) instanceof Arrival noted
                ? !noted.hops().isEmpty()
                : request.getHeader(header) != null && !lines(request, header).isEmpty();
    }

    /** The server's own answer, which under its forwarding can be any text from a header. */
    static Address reported(HttpServletRequest request) {
        return Objects.requireNonNullElse(Address.parse(String.valueOf(request.getRemoteAddr())), Address.UNKNOWN);
    }

    static String lines(HttpServletRequest request, String header) {
        Enumeration<String> lines = request.getHeaders(header);
        return lines == null || !lines.hasMoreElements() ? "" : String.join(",", Collections.list(lines));
    }

    /**
     * Asks Jetty and Undertow who is at the other end of the socket, which the Servlet API cannot say once their forwarding
     * is on. The getters are found by name, since each Servlet version has its own request class in Jetty.
     */
    static final class Sockets {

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
                }
                return request.getName().startsWith("io.undertow.")
                        ? chain(request, "getExchange", "getConnection", "getPeerAddress")
                        : List.of();
            }
        };

        private Sockets() {}

        /** Null on any other server. A Unix socket has the unknown address. */
        static @Nullable Address peer(HttpServletRequest request) {
            List<Method> getters = GETTERS.get(request.getClass());
            if (getters.isEmpty()) {
                return null;
            }
            Object value = request;
            for (Method getter : getters) {
                value = value == null ? null : ReflectionUtils.invokeMethod(getter, value);
            }
            return value instanceof InetSocketAddress socket && socket.getAddress() != null
                    ? Address.of(socket.getAddress().getAddress())
                    : Address.UNKNOWN;
        }

        private static List<Method> chain(Class<?> start, String... names) {
            List<Method> getters = new ArrayList<>();
            Class<?> type = start;
            for (String name : names) {
                Method getter = ClassUtils.getMethodIfAvailable(type, name, new Class<?>[0]);
                if (getter == null) {
                    return List.of();
                }
                getters.add(getter);
                type = getter.getReturnType();
            }
            return List.copyOf(getters);
        }
    }
}

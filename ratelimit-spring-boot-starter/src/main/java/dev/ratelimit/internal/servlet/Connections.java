package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.support.SparseLog;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.UndeclaredThrowableException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Asks Tomcat and Jetty whether a connection is still open, which the Servlet API cannot say. Their members are found by
 * name, so where one is missing the answer is "unknown" and the request goes on as usual.
 */
final class Connections {

    private static final String JETTY_UPGRADE = "org.eclipse.jetty.server.HttpStream.upgradeConnection";
    private static final String TOMCAT_SOCKET = "request getCoyoteRequest hook getSocketWrapper";
    private static final String JETTY_SOCKET =
            "getRequest getConnectionMetaData getConnection getEndPoint getTransport";
    private static final SparseLog LOG = new SparseLog(Connections.class);

    private Connections() {}

    /** Tells when the connection has closed. Null unless this request has upgraded it. */
    static @Nullable BooleanSupplier closeOfUpgrade(HttpServletRequest request, int status) {
        Object jetty = follow(request.getAttribute(JETTY_UPGRADE), "getEndPoint");
        if (jetty != null) {
            return () -> !Boolean.TRUE.equals(follow(jetty, "isOpen"));
        } else if (status != HttpServletResponse.SC_SWITCHING_PROTOCOLS) {
            return null;
        }
        Object tomcat = follow(unwrap(request), TOMCAT_SOCKET);
        if (tomcat == null) {
            LOG.once(
                    "upgrade",
                    "This server does not tell when an upgraded connection closes, so a concurrent limit counts only "
                            + "the handshake of a WebSocket. Tomcat and Jetty do.");
            return null;
        }
        return () -> !Boolean.FALSE.equals(follow(tomcat, "isClosed"));
    }

    /** Takes nothing from the application, and so cannot see a close behind a body that is still to be read. */
    static boolean callerHasLeft(HttpServletRequest request) {
        // Under HTTP/2 the connection is not this request's alone.
        if (!request.getProtocol().startsWith("HTTP/1")) {
            return false;
        }
        try {
            Object tomcat = follow(unwrap(request), TOMCAT_SOCKET);
            // Tomcat moves what has come into its own buffer, and throws at the end of the stream.
            follow(tomcat, "isReadyForRead");
            Object socket =
                    tomcat != null ? follow(tomcat, "getSocket getIOChannel") : follow(unwrap(request), JETTY_SOCKET);
            return socket instanceof SocketChannel channel && hasEnded(channel);
        } catch (IOException | UndeclaredThrowableException broken) {
            return true;
        } catch (RuntimeException unknownKindOfSocket) {
            return false;
        }
    }

    /** What runs the requests that come the same way as this one; null if the server does not say. */
    static @Nullable Executor executor(HttpServletRequest request) {
        Object tomcat = follow(unwrap(request), "request getConnector getProtocolHandler getExecutor");
        Object jetty = follow(unwrap(request), "getRequest getConnectionMetaData getConnector getExecutor");
        // A pool of platform threads may hand requests on to virtual ones. A virtual pool has a cap, and so a queue, of
        // its own.
        Object virtual =
                follow(jetty, "getMaxAvailableThreads") == null ? null : follow(jetty, "getVirtualThreadsExecutor");
        return (tomcat != null ? tomcat : virtual != null ? virtual : jetty) instanceof Executor found ? found : null;
    }

    /** How many requests it can run at once. */
    static int threads(@Nullable Executor executor) {
        return Stream.of("getMaximumPoolSize", "getMaxAvailableThreads", "getMaxThreads")
                .map(name -> follow(executor, name) instanceof Integer threads ? threads : 0)
                .filter(threads -> threads > 0)
                .findFirst()
                .orElse(Integer.MAX_VALUE);
    }

    /** A socket that is ready to be read, and has nothing to read, is at its end. */
    private static boolean hasEnded(SocketChannel channel) throws IOException {
        if (!channel.isOpen()) {
            return true;
        }
        try (Selector selector = open()) {
            channel.register(selector, SelectionKey.OP_READ);
            return selector.selectNow() > 0 && channel.socket().getInputStream().available() == 0;
        }
    }

    private static Selector open() {
        try {
            return Selector.open();
        } catch (IOException noFileHandles) {
            // That says nothing about the caller.
            throw new IllegalStateException(noFileHandles);
        }
    }

    /** The server's own request. */
    static HttpServletRequest unwrap(HttpServletRequest request) {
        return request instanceof ServletRequestWrapper wrapper
                        && wrapper.getRequest() instanceof HttpServletRequest inner
                ? unwrap(inner)
                : request;
    }

    /** Each name is a method without parameters, or else a field. */
    private static @Nullable Object follow(@Nullable Object start, String names) {
        Object value = start;
        for (String name : names.split(" ", -1)) {
            if (value == null) {
                return null;
            }
            Method method = ReflectionUtils.findMethod(value.getClass(), name);
            if (method != null) {
                value = method.trySetAccessible() ? ReflectionUtils.invokeMethod(method, value) : null;
            } else {
                Field field = ReflectionUtils.findField(value.getClass(), name);
                value = field != null && field.trySetAccessible() ? ReflectionUtils.getField(field, value) : null;
            }
        }
        return value;
    }
}

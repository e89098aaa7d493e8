package dev.ratelimit.internal.aot;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.ReflectionHints;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.asm.ClassReader;
import org.springframework.boot.context.properties.bind.BindableRuntimeHintsRegistrar;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Reads the starter's own jars, so that a new file or optional library needs no entry here. */
final class StarterHints implements RuntimeHintsRegistrar {

    /** Each is a type, and those of its methods and fields that are found by name. */
    static final List<String> MEMBERS = List.of(
            // Claims
            "org.springframework.security.oauth2.jwt.Jwt getClaims",
            "org.springframework.security.oauth2.core.oidc.user.DefaultOidcUser getClaims",
            "org.springframework.security.oauth2.core.user.DefaultOAuth2User getAttributes",
            "org.springframework.security.oauth2.core.DefaultOAuth2AuthenticatedPrincipal getAttributes",
            "org.springframework.security.oauth2.server.resource.introspection.OAuth2IntrospectionAuthenticatedPrincipal getClaims",
            "org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationToken getTokenAttributes",
            "org.springframework.security.oauth2.server.resource.authentication.BearerTokenAuthentication getTokenAttributes",
            // Connections, Arrival and ArrivalValve
            "org.apache.catalina.connector.RequestFacade request",
            "org.apache.catalina.connector.Request getCoyoteRequest getConnector",
            "org.apache.catalina.connector.Connector getProtocolHandler",
            "org.apache.coyote.AbstractProtocol getExecutor",
            "org.apache.tomcat.util.threads.ThreadPoolExecutor getMaximumPoolSize",
            "org.apache.catalina.core.StandardPipeline first",
            "org.apache.coyote.Request hook",
            "org.apache.coyote.AbstractProcessor getSocketWrapper",
            "org.apache.tomcat.util.net.NioEndpoint$NioSocketWrapper isClosed isReadyForRead getSocket",
            "org.apache.tomcat.util.net.NioChannel getIOChannel",
            "org.eclipse.jetty.ee10.servlet.ServletApiRequest getRequest",
            "org.eclipse.jetty.ee11.servlet.ServletApiRequest getRequest",
            "org.eclipse.jetty.server.Request$Wrapper getConnectionMetaData",
            "org.eclipse.jetty.server.internal.HttpConnection getConnection getEndPoint getConnector",
            "org.eclipse.jetty.server.AbstractConnector getExecutor",
            "org.eclipse.jetty.util.thread.QueuedThreadPool getVirtualThreadsExecutor getMaxAvailableThreads",
            "org.eclipse.jetty.util.thread.VirtualThreadPool getMaxThreads",
            "org.eclipse.jetty.io.SocketChannelEndPoint getTransport isOpen getRemoteSocketAddress",
            // The WebFlux adapter
            "reactor.netty.http.server.HttpServerOperations connectionRemoteAddress isWebsocket onDispose channel",
            "io.netty.channel.AbstractChannel eventLoop",
            "io.netty.util.internal.ThreadExecutorMap currentExecutor",
            "org.springframework.security.web.server.authentication.AuthenticationWebFilter authenticationSuccessHandler authenticationFailureHandler",
            "org.springframework.security.web.server.authentication.logout.LogoutWebFilter logoutSuccessHandler",
            "java.lang.Object toString",
            // PostgresFinder
            "com.zaxxer.hikari.HikariDataSource getJdbcUrl getUsername getPassword",
            // ApacheRetries, CallersContext and OwnClient
            "org.apache.hc.client5.http.impl.classic.HttpClientBuilder retryStrategy",
            "org.springframework.web.context.request.RequestContextHolder getRequestAttributes setRequestAttributes",
            "io.netty.util.HashedWheelTimer workerThread");

    private static final List<String> BOUND_FROM_PROPERTIES = List.of(
            "dev.ratelimit.autoconfigure.SpringDataRedis$Properties",
            "org.springframework.boot.actuate.autoconfigure.endpoint.web.CorsEndpointProperties");

    private static final String ROOT = "dev/ratelimit/";

    private static final Pattern CLASS_NAME = Pattern.compile("(?:[a-z]\\w*+\\.){2,}+[A-Z][\\w$]++");
    private static final int STRING_CONSTANT = 8;

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader loader) {
        try {
            for (Resource file :
                    new PathMatchingResourcePatternResolver(loader).getResources("classpath*:" + ROOT + "**/*.*")) {
                String url = file.getURL().toString();
                if (url.endsWith(".class")) {
                    register(new ClassReader(file.getContentAsByteArray()), hints.reflection(), loader);
                } else {
                    hints.resources().registerPattern(url.substring(url.lastIndexOf(ROOT)));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // Releases reads the versions from these.
        hints.resources()
                .registerPattern("META-INF/maven/dev.ratelimit/ratelimit-core/pom.properties")
                .registerPattern("META-INF/maven/org.redisson/redisson/pom.properties");
        for (String line : MEMBERS) {
            List<String> words = List.of(line.split(" ", -1));
            load(words.get(0), loader)
                    .filter(StarterHints::isComplete)
                    .ifPresent(type -> register(type, words.subList(1, words.size()), hints.reflection()));
        }
        BOUND_FROM_PROPERTIES.forEach(name -> load(name, loader)
                .ifPresent(type -> BindableRuntimeHintsRegistrar.forTypes(type).registerHints(hints)));
    }

    private static void register(ClassReader own, ReflectionHints hints, @Nullable ClassLoader loader) {
        String name = ClassUtils.convertResourcePathToClassName(own.getClassName());
        if (name.contains(".caffeine.cache.")) {
            // Caffeine picks a class by name for each mix of a cache's features, and reaches fields through handles.
            load(name, loader).filter(type -> type.getCanonicalName() != null).ifPresent(type -> {
                hints.registerType(type, MemberCategory.INVOKE_DECLARED_CONSTRUCTORS);
                Stream.of(type.getDeclaredFields()).forEach(hints::registerField);
            });
            return;
        }

        // A library that the application may lack is looked for by the name of one of its classes.
        strings(own)
                .filter(CLASS_NAME.asMatchPredicate())
                .flatMap(named -> load(named, loader).stream())
                .forEach(type -> {
                    hints.registerType(type);
                    if (type.getName().endsWith("ConnectionDetails")) {
                        new BindingReflectionHintsRegistrar().registerReflectionHints(hints, type);
                    }
                });
    }

    private static void register(Class<?> type, List<String> members, ReflectionHints hints) {
        hints.registerType(type);
        // Code looks for a getter from the object's own class, or from a declared type, which may be an interface.
        Stream.concat(Stream.of(type), ClassUtils.getAllInterfacesForClassAsSet(type).stream())
                .flatMap(owner -> Stream.of(ReflectionUtils.getAllDeclaredMethods(owner)))
                .filter(method -> members.contains(method.getName()))
                .forEach(method -> hints.registerMethod(method, ExecutableMode.INVOKE));
        members.stream()
                .<Field>flatMap(member -> Stream.ofNullable(ReflectionUtils.findField(type, member)))
                .forEach(hints::registerField);
    }

    /** Spring Security's reactive filters, for one, are there without Reactor. Nothing can use them then. */
    private static boolean isComplete(Class<?> type) {
        try {
            ReflectionUtils.doWithMethods(type, method -> {});
            ReflectionUtils.doWithFields(type, field -> {});
            return true;
        } catch (IllegalStateException missingClass) {
            return false;
        }
    }

    private static Stream<String> strings(ClassReader reader) {
        char[] buffer = new char[reader.getMaxStringLength()];
        return IntStream.range(1, reader.getItemCount())
                .filter(item ->
                        reader.getItem(item) > 0 && reader.readByte(reader.getItem(item) - 1) == STRING_CONSTANT)
                .mapToObj(item -> (String) reader.readConst(item, buffer));
    }

    private static Optional<Class<?>> load(String name, @Nullable ClassLoader loader) {
        try {
            return Optional.of(ClassUtils.forName(name, loader));
        } catch (ClassNotFoundException | LinkageError absent) {
            return Optional.empty();
        }
    }
}

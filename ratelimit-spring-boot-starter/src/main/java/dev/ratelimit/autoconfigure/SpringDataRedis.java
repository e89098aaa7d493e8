package dev.ratelimit.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.internal.redis.RedisTarget;
import dev.ratelimit.internal.redis.RedisTarget.Login;
import dev.ratelimit.internal.redis.RedisTarget.Tls;
import dev.ratelimit.internal.redis.RedisTarget.Topology;
import dev.ratelimit.internal.redis.RedisUrl;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Reads a service connection, or else {@code spring.data.redis.*}, as Boot does. Boot's own classes for that differ
 * between its versions, and are absent without Spring Data.
 */
final class SpringDataRedis {

    private static final Logger LOG = LoggerFactory.getLogger(SpringDataRedis.class);
    private static final String PREFIX = "spring.data.redis";
    private static final List<String> CONNECTION_DETAILS = List.of(
            "org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails",
            "org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails");

    private final ApplicationContext context;
    private final Binder binder;

    /** The properties that say where Redis is. Setting only others, such as a timeout, does not ask for Redis. */
    record Properties(
            @Nullable String url,
            @Nullable String host,
            @Nullable Integer port,
            @Nullable Integer database,
            @Nullable String username,
            @Nullable String password,
            @Nullable Ssl ssl,
            @Nullable Sentinel sentinel,
            @Nullable Nodes cluster,
            @Nullable Nodes masterreplica) {}

    record Ssl(@Nullable Boolean enabled, @Nullable String bundle) {}

    record Sentinel(
            @Nullable String master,
            @Nullable List<String> nodes,
            @Nullable String username,
            @Nullable String password) {}

    record Nodes(@Nullable List<String> nodes) {}

    SpringDataRedis(ApplicationContext context) {
        this.context = context;
        binder = Binder.get(context.getEnvironment());
    }

    boolean isConfigured() {
        return serviceConnection().isPresent()
                || binder.bind(PREFIX, Properties.class).isBound();
    }

    Optional<RedisTarget> target() {
        return serviceConnection()
                .map(this::ofDetails)
                .or(() -> Optional.ofNullable(
                                binder.bind(PREFIX, Properties.class).orElse(null))
                        .map(this::ofProperties));
    }

    private RedisTarget ofProperties(Properties properties) {
        RedisUrl server = server(properties);
        Ssl ssl = requireNonNullElse(properties.ssl(), new Ssl(null, null));
        String bundle = StringUtils.hasText(ssl.bundle()) ? ssl.bundle() : null;
        boolean enabled = requireNonNullElse(ssl.enabled(), bundle != null);
        Tls tls = enabled || server.tls()
                ? tls(
                        enabled && bundle != null
                                ? context.getBean(SslBundles.class).getBundle(bundle)
                                : null)
                : null;
        Sentinel sentinel = properties.sentinel();
        if (sentinel != null) {
            if (sentinel.master() == null
                    || sentinel.nodes() == null
                    || sentinel.nodes().isEmpty()) {
                throw new InvalidSettingException(
                        PREFIX + ".sentinel is incomplete.", "Set both its master and its nodes.");
            }
            return new RedisTarget(
                    Topology.SENTINEL,
                    sentinel.nodes(),
                    server.database(),
                    server.login(),
                    tls,
                    new RedisTarget.Sentinel(sentinel.master(), new Login(sentinel.username(), sentinel.password())));
        }
        List<String> cluster = listed(properties.cluster());
        if (!cluster.isEmpty()) {
            return new RedisTarget(Topology.CLUSTER, cluster, 0, server.login(), tls, null);
        }
        List<String> replicated = listed(properties.masterreplica());
        return replicated.isEmpty()
                ? new RedisTarget(Topology.SINGLE, List.of(server.node()), server.database(), server.login(), tls, null)
                : new RedisTarget(Topology.MASTER_REPLICA, replicated, server.database(), server.login(), tls, null);
    }

    /** A URL replaces the host, port, login and database, also where it leaves them out. */
    private static RedisUrl server(Properties properties) {
        RedisUrl separate = new RedisUrl(
                false,
                new Login(properties.username(), properties.password()),
                requireNonNullElse(properties.host(), "localhost") + ":"
                        + requireNonNullElse(properties.port(), RedisTarget.DEFAULT_PORT),
                requireNonNullElse(properties.database(), 0));
        if (properties.url() == null || properties.url().isBlank()) {
            return separate;
        }
        RedisUrl url = RedisUrl.parseIgnoringQuery(properties.url(), PREFIX + ".url");
        if (separate.login().password() != null && url.login().password() == null) {
            warnIgnored("password");
        }
        if (separate.database() != 0 && url.database() == 0) {
            warnIgnored("database");
        }
        return url;
    }

    private static void warnIgnored(String property) {
        LOG.warn(
                "{}.{} is ignored beside {}.url, as it is by Spring Boot. Put it in the URL.",
                PREFIX,
                property,
                PREFIX);
    }

    private static List<String> listed(@Nullable Nodes group) {
        return group == null || group.nodes() == null ? List.of() : group.nodes();
    }

    private Tls tls(@Nullable SslBundle bundle) {
        return new Tls(
                bundle == null
                        ? null
                        : new RedisTarget.Certificates(
                                bundle.getManagers().getTrustManagerFactory(),
                                bundle.getManagers().getKeyManagerFactory(),
                                bundle.getOptions().getCiphers(),
                                bundle.getOptions().getEnabledProtocols()),
                !Boolean.FALSE.equals(binder.bind(PREFIX + ".ssl.verify-hostname", Boolean.class)
                        .orElse(true)));
    }

    /** Boot also makes one from the properties, even if none is set. That one says nothing. */
    private Optional<BeanWrapper> serviceConnection() {
        return CONNECTION_DETAILS.stream()
                .filter(type -> ClassUtils.isPresent(type, context.getClassLoader()))
                .flatMap(type ->
                        context.getBeanProvider(ClassUtils.resolveClassName(type, context.getClassLoader())).stream())
                .filter(details ->
                        !details.getClass().getName().matches("org\\.springframework\\.boot\\..*\\.Properties\\w+"))
                .findFirst()
                .map(PropertyAccessorFactory::forBeanPropertyAccess);
    }

    private RedisTarget ofDetails(BeanWrapper details) {
        String part = Stream.of("sentinel", "cluster", "masterReplica")
                .filter(name -> read(details, name) != null)
                .findFirst()
                .orElse("standalone");
        Topology topology = switch (part) {
            case "sentinel" -> Topology.SENTINEL;
            case "cluster" -> Topology.CLUSTER;
            case "masterReplica" -> Topology.MASTER_REPLICA;
            default -> Topology.SINGLE;
        };
        Collection<?> nodes = read(details, part + ".nodes") instanceof Collection<?> several
                ? several
                : List.of(requireNonNull(read(details, part)));
        // Boot 4 has the bundle on the details, 3.5 on the part that describes the topology.
        Object bundle = read(details, details.isReadableProperty("sslBundle") ? "sslBundle" : part + ".sslBundle");
        return new RedisTarget(
                topology,
                nodes.stream()
                        .map(PropertyAccessorFactory::forBeanPropertyAccess)
                        .map(node -> read(node, "host") + ":" + read(node, "port"))
                        .toList(),
                read(details, part + ".database") instanceof Integer database ? database : 0,
                login(details, ""),
                bundle == null ? null : tls((SslBundle) bundle),
                read(details, "sentinel.master") instanceof String master
                        ? new RedisTarget.Sentinel(master, login(details, "sentinel."))
                        : null);
    }

    private static Login login(BeanWrapper details, String part) {
        return new Login((String) read(details, part + "username"), (String) read(details, part + "password"));
    }

    /** Null also where this version of Boot has no such property. */
    private static @Nullable Object read(BeanWrapper details, String property) {
        return details.isReadableProperty(property) ? details.getPropertyValue(property) : null;
    }
}

package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.backend.postgres.PostgresBackend;
import dev.ratelimit.internal.backend.postgres.PostgresTarget;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.BeansException;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;

/**
 * Finds PostgreSQL: {@code ratelimit.postgres.url}, or wherever the application connects to. It reads the settings of the
 * application's {@code DataSource}, and never asks it for a connection.
 */
record PostgresFinder(ApplicationContext context, StoreSettings settings) {

    // In Boot 4, and in Boot 3.
    private static final List<String> CONNECTION_DETAILS = List.of(
            "org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails",
            "org.springframework.boot.autoconfigure.jdbc.JdbcConnectionDetails");
    private static final String DRIVER = "org.postgresql.Driver";
    private static final int MOST_WRAPPERS = 5;

    /** Something that has a URL, a user and a password, under the first of some names that it knows. */
    private interface Source {
        @Nullable
        Object get(String name);

        default Optional<String> first(String... names) {
            return Stream.of(names)
                    .flatMap(name -> Stream.ofNullable(get(name)))
                    .map(String::valueOf)
                    .filter(value -> !value.isEmpty())
                    .findFirst();
        }

        default String url() {
            return first("jdbcUrl", "url").orElse("");
        }
    }

    /** Makes no connection yet. */
    Backend find() {
        StoreSettings.Postgres own = settings.postgres();
        // The application's password is for the application's database, and is sent to no other.
        Source source = own.url().isEmpty() ? applications() : name -> name.equals("url") ? own.url() : null;
        if (!PostgresTarget.isUrl(source.url())) {
            throw new InvalidSettingException(
                    (own.url().isEmpty() ? "The application's database URL" : "ratelimit.postgres.url")
                            + " is not a JDBC URL of PostgreSQL.",
                    "Write it as jdbc:postgresql://host:5432/database, and give the user and the password apart from it.");
        }
        try {
            // It registers itself, which the JDK does not see to under every class loader.
            Class.forName(DRIVER, true, context.getClassLoader());
        } catch (ClassNotFoundException e) {
            throw new InvalidSettingException(
                    "ratelimit.store is postgres, but PostgreSQL's JDBC driver is not on the class path.",
                    "Add the dependency org.postgresql:postgresql.");
        }
        PostgresTarget target = new PostgresTarget(
                source.url(), () -> login(source), own.schema(), own.initializeSchema(), settings.timeout());
        return PostgresBackend.on(target, settings.keyPrefix());
    }

    private Source applications() {
        Stream<Source> beans = Stream.concat(
                        Stream.of(DataSource.class),
                        CONNECTION_DETAILS.stream()
                                .filter(type -> ClassUtils.isPresent(type, context.getClassLoader()))
                                .map(type -> ClassUtils.resolveClassName(type, context.getClassLoader())))
                .map(type -> context.getBeanProvider(type).getIfUnique())
                .filter(Objects::nonNull)
                .map(PostgresFinder::innermost);
        Source properties = name -> context.getEnvironment().getProperty("spring.datasource." + name);
        return Stream.concat(beans, Stream.of(properties))
                .filter(source -> source.url().contains(":postgresql:"))
                .findFirst()
                .orElseThrow(() -> settings.type()
                        .invalid("Say where PostgreSQL is: set spring.datasource.url or ratelimit.postgres.url."));
    }

    private Properties login(Source source) {
        Properties login = new Properties();
        // Hikari's, which may hold the settings for TLS.
        if (source.get("dataSourceProperties") instanceof Properties pools) {
            pools.forEach((name, value) -> login.setProperty(name.toString(), value.toString()));
        }
        StoreSettings.Postgres own = settings.postgres();
        Source ours = Map.of("username", own.username(), "password", own.password())::get;
        ours.first("username")
                .or(() -> source.first("username", "user"))
                .ifPresent(name -> login.setProperty("user", name));
        ours.first("password")
                .or(() -> source.first("password"))
                .ifPresent(secret -> login.setProperty("password", secret));
        return login;
    }

    /** Pools have no common interface for their settings, but they agree on the names. */
    private static Source innermost(Object bean) {
        Object inner = bean;
        for (int depth = 0; depth < MOST_WRAPPERS && propertiesOf(inner).url().isEmpty(); depth++) {
            Object target = AopProxyUtils.getSingletonTarget(inner);
            for (String name :
                    List.of("targetDataSource", "resolvedDefaultDataSource", "realDataSource", "dataSource")) {
                target = target != null ? target : propertiesOf(inner).get(name);
            }
            inner = Objects.requireNonNullElse(target, inner);
        }
        return propertiesOf(inner);
    }

    private static Source propertiesOf(Object bean) {
        return name -> {
            try {
                return new BeanWrapperImpl(bean).getPropertyValue(name);
            } catch (BeansException noSuchProperty) {
                return null;
            }
        };
    }
}

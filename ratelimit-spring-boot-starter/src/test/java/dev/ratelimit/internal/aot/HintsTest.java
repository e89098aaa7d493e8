package dev.ratelimit.internal.aot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;
import static org.springframework.aot.hint.predicate.RuntimeHintsPredicates.reflection;
import static org.springframework.aot.hint.predicate.RuntimeHintsPredicates.resource;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.redis.RedisLink;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.aot.generate.GenerationContext;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.beans.factory.aot.AotServices;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.core.io.support.SpringFactoriesLoader;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import reactor.core.scheduler.NonBlocking;

class HintsTest {

    private static final RuntimeHints HINTS = new RuntimeHints();
    private static final List<String> MODULES = List.of("core", "redisson", "postgres", "spring-boot-starter");

    @BeforeAll
    static void register() {
        // Some libraries of these tests are incomplete, and their own hints cannot be loaded.
        SpringFactoriesLoader.forResourceLocation(AotServices.FACTORIES_RESOURCE_LOCATION)
                .load(RuntimeHintsRegistrar.class, (type, name, failure) -> {})
                .stream()
                .filter(StarterHints.class::isInstance)
                .forEach(registrar -> registrar.registerHints(HINTS, HintsTest.class.getClassLoader()));
    }

    @Test
    void everyShippedFileIsKept() throws IOException {
        List<String> files = shipped("resources").stream()
                .map(file ->
                        file.toString().replace(File.separatorChar, '/').replaceFirst(".*/src/main/resources/", ""))
                .filter(name -> !name.startsWith("META-INF/"))
                .toList();

        assertThat(files).anyMatch(name -> name.endsWith("calls.lua")).anyMatch(name -> name.endsWith("index.html"));
        assertThat(files).allMatch(name -> resource().forResource(name).test(HINTS));
        assertThat(resource().forResource("META-INF/maven/org.redisson/redisson/pom.properties"))
                .accepts(HINTS);
        assertThat(resource().forResource("dev/ratelimit/Client.class")).rejects(HINTS);
    }

    @Test
    void propertiesCanBeBound() throws Exception {
        Class<?> nested = Class.forName("dev.ratelimit.autoconfigure.SpringDataRedis$Sentinel");
        assertThat(reflection().onConstructorInvocation(nested.getDeclaredConstructors()[0]))
                .accepts(HINTS);
    }

    @Test
    void librariesThatAreLookedForByNameAreFound() {
        assertThat(reflection().onType(NonBlocking.class)).accepts(HINTS);
        assertThat(reflection().onType(RedisLink.class)).accepts(HINTS);
    }

    @Test
    void everyListedMemberExistsAndIsKept() {
        for (String line : StarterHints.MEMBERS) {
            String[] words = line.split(" ");
            if (!words[0].matches("(org.eclipse.jetty|reactor.netty|com.zaxxer)\\..*")) {
                Class<?> type = ClassUtils.resolveClassName(words[0], null);
                assertThat(Stream.of(words).skip(1)).as(line).allMatch(member -> isKept(type, member));
            }
        }
    }

    /** If this fails, give the new use its hint, and then list it here. */
    @Test
    void noOtherClassReachesAMemberByName() throws IOException {
        Pattern byName =
                Pattern.compile("\\b(findMethod|findField|getDeclared(Method|Field|Constructor)|getMethodIfAvailable"
                        + "|ClassUtils\\.get(Static)?Method|(?<!Condition\\(\\)\\.)getMethods|DirectFieldAccessor|forBeanPropertyAccess|BeanWrapperImpl|newProxyInstance"
                        + "|find(Virtual|Static|Getter)|Binder\\.get|SpelExpressionParser)\\(");
        Stream.Builder<String> users = Stream.builder();
        for (Path file : shipped("java")) {
            if (byName.matcher(Files.readString(file)).find()) {
                users.add(file.getFileName().toString().replace(".java", ""));
            }
        }

        assertThat(users.build())
                .isSubsetOf(
                        "ApacheRetries",
                        "Arrival",
                        "ArrivalValve",
                        "CallersContext",
                        "Claims",
                        "Connections",
                        "EndpointConfiguration",
                        "Expressions",
                        "OwnClient",
                        "SpringDataRedis",
                        "PostgresFinder",
                        "StarterHints",
                        "SubscribersWaiter",
                        "LimitingAdapter",
                        "Reply",
                        "SecurityChains",
                        // Gateway binds these properties itself, and so has their hints.
                        "MvcRouteFilter",
                        "WebFluxRouteFilter",
                        // It only asks whether a test's bean is a mock.
                        "ProxyAudit");
    }

    @Test
    void anExpressionCanReadItsArguments() {
        DefaultListableBeanFactory beans = new DefaultListableBeanFactory();
        beans.registerSingleton("declarations", new Declarations(true));
        beans.registerBeanDefinition("orders", new RootBeanDefinition(Orders.class));
        GenerationContext generation = mock(GenerationContext.class);
        RuntimeHints hints = new RuntimeHints();
        when(generation.getRuntimeHints()).thenReturn(hints);

        new ArgumentHints().processAheadOfTime(beans).applyTo(generation, null);

        assertThat(reflection().onMethodInvocation(Order.class, "customer")).accepts(hints);
        assertThat(reflection().onMethodInvocation(Customer.class, "id")).accepts(hints);
    }

    private static boolean isKept(Class<?> type, String member) {
        List<Method> methods = Stream.of(ReflectionUtils.getAllDeclaredMethods(type))
                .filter(method -> method.getName().equals(member))
                .toList();
        return methods.isEmpty()
                ? reflection()
                        .onFieldAccess(ReflectionUtils.findField(type, member))
                        .test(HINTS)
                : methods.stream()
                        .allMatch(method ->
                                reflection().onMethodInvocation(method).test(HINTS));
    }

    private static List<Path> shipped(String kind) throws IOException {
        List<Path> files = new ArrayList<>();
        for (String module : MODULES) {
            Path root = Path.of("../ratelimit-" + module, "src/main", kind);
            if (Files.exists(root)) {
                try (Stream<Path> all = Files.walk(root)) {
                    all.filter(Files::isRegularFile).forEach(files::add);
                }
            }
        }
        return files;
    }

    public record Customer(String id) {}

    public record Order(Customer customer) {}

    public static class Orders {
        @RateLimited(limit = "1/s", key = "#order.customer.id")
        public void place(Order order) {}
    }
}

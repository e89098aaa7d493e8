package dev.ratelimit;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.name;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    private static final JavaClasses MAIN = new ClassFileImporter()
            .withImportOption(location -> !location.matches(Pattern.compile(
                    ".*/(test-classes|quick/test|dev/ratelimit/testing|dev/ratelimit/internal/caffeine)/.*")))
            .importPackages("dev.ratelimit");

    /** From the top down. A package may use only those after it. */
    private static final List<String> LAYERS = Stream.of(
                    ".autoconfigure",
                    ".internal.aot",
                    ".internal.gateway",
                    ".internal.offline",
                    ".internal.openapi",
                    ".internal.actuate",
                    ".internal.controller",
                    ".internal.webflux",
                    ".internal.aspect",
                    ".internal.reactor",
                    ".internal.http.usage",
                    ".internal.usage",
                    ".internal.servlet",
                    ".internal.http",
                    ".reactive",
                    ".web",
                    ".internal.provider",
                    ".internal.security",
                    ".internal.backend.postgres",
                    ".internal.redis",
                    ".internal.backend",
                    ".internal.fleet",
                    ".internal.live",
                    ".internal.route",
                    ".internal.observe",
                    ".internal.subscription",
                    ".internal.pause",
                    ".internal.overload",
                    ".internal.engine",
                    ".internal.store.layers",
                    ".internal.store.proxy",
                    ".internal.store.memory",
                    ".internal.config",
                    ".internal.rules",
                    ".internal.caller",
                    ".internal.store",
                    ".internal.model",
                    ".internal.text",
                    ".internal.key",
                    ".internal.support",
                    "",
                    ".annotation")
            .map(name -> "dev.ratelimit" + name)
            .toList();

    @Test
    void noPackageIsSplitAcrossModules() {
        assertThat(Stream.of("annotations", "core", "redisson", "postgres", "spring-boot-starter")
                        .flatMap(module -> packagesOf(module).stream()))
                .doesNotHaveDuplicates();
    }

    @Test
    void theCoreKnowsNoFrameworkAndNoDriver() {
        assertKnowsOnly("core", packagesOf("core"));
    }

    @Test
    void theRedisBackendKnowsTheCoreAndItsDriver() {
        List<String> known = new ArrayList<>(List.of("org.redisson..", "io.netty.."));
        known.addAll(packagesOf("core"));
        known.addAll(packagesOf("redisson"));
        assertKnowsOnly("redisson", known);
    }

    @Test
    void thePostgresBackendKnowsTheCoreAndNoDriver() {
        List<String> known = new ArrayList<>(packagesOf("core"));
        known.addAll(packagesOf("postgres"));
        assertKnowsOnly("postgres", known);
    }

    /** An application may exclude the Redis module, and these two are not loaded, or not that far, without it. */
    @Test
    void theStarterKnowsRedisOnlyToFindIt() {
        List<String> redis = new ArrayList<>(List.of("org.redisson..", "io.netty.."));
        redis.addAll(packagesOf("redisson"));
        noClasses()
                .that()
                .resideInAnyPackage(packagesOf("spring-boot-starter").toArray(String[]::new))
                .and()
                .haveNameNotMatching(".*\\.(RedisFinder|SpringDataRedis)(\\$.*)?")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(redis.toArray(String[]::new))
                .check(MAIN);
    }

    /** The jars are shaded one by one, and a build may mix a shaded module with one that is not. */
    @Test
    void noCaffeineTypeIsPublic() {
        assertThat(MAIN.stream()
                        .flatMap(type -> type.getMembers().stream())
                        .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC)
                                && member.getOwner().getModifiers().contains(JavaModifier.PUBLIC))
                        .filter(member -> member.getDescriptor().contains("/caffeine/")))
                .isEmpty();
    }

    @Test
    void classesOfOnePackageFormNoCycles() {
        Map<JavaClass, Set<JavaClass>> uses = new HashMap<>();
        for (JavaClass type : MAIN) {
            type.getDirectDependenciesFromSelf().stream()
                    .map(dependency -> topLevel(dependency.getTargetClass().getBaseComponentType()))
                    .filter(used -> used.getPackageName().equals(type.getPackageName()) && !used.equals(topLevel(type)))
                    .forEach(used -> uses.computeIfAbsent(topLevel(type), first -> new HashSet<>())
                            .add(used));
        }
        Map<String, Set<String>> inCycles = new TreeMap<>();
        for (JavaClass type : uses.keySet()) {
            if (reachable(type, uses, new HashSet<>()).contains(type)) {
                inCycles.computeIfAbsent(type.getPackageName(), first -> new TreeSet<>())
                        .add(type.getSimpleName());
            }
        }
        // A decision throws the exception that carries it, and both are public API.
        inCycles.remove("dev.ratelimit", Set.of("Decision", "RateLimitExceededException"));

        assertThat(inCycles).isEmpty();
    }

    @Test
    void dependenciesPointDown() {
        classes().should().resideInAnyPackage(LAYERS.toArray(String[]::new)).check(MAIN);
        for (int layer = 1; layer < LAYERS.size(); layer++) {
            noClasses()
                    .that()
                    .resideInAPackage(LAYERS.get(layer))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(LAYERS.subList(0, layer).toArray(String[]::new))
                    .check(MAIN);
        }
    }

    @Test
    void theAspectNeedsNeitherHttpNorMeters() {
        noClasses()
                .that()
                .resideInAPackage("..internal.aspect")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "jakarta.servlet..",
                        "org.springframework.web..",
                        "org.springframework.http..",
                        "io.micrometer..")
                .check(MAIN);
    }

    @Test
    void neitherStackNeedsTheOther() {
        noClasses()
                .that()
                .resideInAnyPackage("..internal.http..", "..internal.reactor", "..internal.webflux")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("jakarta.servlet..", "..servlet..")
                .check(MAIN);
        noClasses()
                .that()
                .resideInAnyPackage("..internal.http..", "..internal.servlet..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("reactor..", "org.springframework..reactive..")
                .check(MAIN);
    }

    @Test
    void oneClassUsesRedissonsInternals() {
        // Its API and configuration, and the entry point, codecs, hooks and exceptions that those mention.
        String published = "org\\.redisson\\.(api\\..*(?<!Params)|config\\..*|client\\.codec\\..*|Redisson"
                + "|client\\.\\w*(Exception|NettyHook))";
        noClasses()
                .that()
                .haveNameNotMatching("dev\\.ratelimit\\.internal\\.redis\\.RedissonInternals(\\$.*)?")
                .should()
                .dependOnClassesThat(resideInAPackage("org.redisson..").and(not(nameMatching(published))))
                .orShould()
                .callMethodWhere(target(owner(name("org.redisson.Redisson"))).and(not(target(name("create")))))
                .check(MAIN);
    }

    @Test
    void publicApiIsThisAndNoMore() {
        assertThat(MAIN.stream()
                        .filter(type ->
                                type.isTopLevelClass() && type.getModifiers().contains(JavaModifier.PUBLIC))
                        .filter(type -> !type.getPackageName().matches(".*\\.(internal|autoconfigure).*"))
                        .map(JavaClass::getSimpleName))
                .containsExactlyInAnyOrder(
                        "RateLimited",
                        "RateLimiter",
                        "Client",
                        "Decision",
                        "Reservation",
                        "DecisionListener",
                        "QuotaThresholdEvent",
                        "Usage",
                        "Subscription",
                        "SubscriptionLookup",
                        "RateLimitExceededException",
                        "ClientResolver",
                        "KeyResolver",
                        "RateLimitInterceptor",
                        "RateLimitExchangeFilter",
                        "RejectionWriter",
                        "ReactiveRateLimiter",
                        "ReactiveClientResolver",
                        "ReactiveKeyResolver",
                        "ReactiveRejectionWriter");
    }

    private static void assertKnowsOnly(String module, List<String> packages) {
        Stream<String> libraries = Stream.of(
                "java..", "javax.net..", "io.github.bucket4j..", "..caffeine..", "org.slf4j..", "org.jspecify..");
        classes()
                .that()
                .resideInAnyPackage(packagesOf(module).toArray(String[]::new))
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(Stream.concat(libraries, packages.stream()).toArray(String[]::new))
                .check(MAIN);
    }

    /** From the sources, which are in the same place however the classes were built. */
    private static List<String> packagesOf(String module) {
        Path root = Path.of("../ratelimit-" + module + "/src/main/java");
        try (Stream<Path> files = Files.walk(root)) {
            return files.filter(Files::isRegularFile)
                    .map(file -> root.relativize(file.getParent()).toString().replace(File.separatorChar, '.'))
                    .distinct()
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static JavaClass topLevel(JavaClass type) {
        return type.getEnclosingClass().map(ArchitectureTest::topLevel).orElse(type);
    }

    private static Set<JavaClass> reachable(JavaClass from, Map<JavaClass, Set<JavaClass>> uses, Set<JavaClass> found) {
        for (JavaClass used : uses.getOrDefault(from, Set.of())) {
            if (found.add(used)) {
                reachable(used, uses, found);
            }
        }
        return found;
    }
}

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
import java.util.List;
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
                    ".internal.offline",
                    ".internal.openapi",
                    ".internal.actuate",
                    ".internal.controller",
                    ".internal.aspect",
                    ".internal.servlet.usage",
                    ".internal.usage",
                    ".internal.servlet",
                    ".internal.servlet.response",
                    ".internal.servlet.address",
                    ".internal.security",
                    ".internal.backend.redis",
                    ".internal.backend",
                    ".internal.fleet",
                    ".internal.refresh",
                    ".internal.live",
                    ".internal.route",
                    ".internal.observe",
                    ".internal.subscription",
                    ".internal.pause",
                    ".internal.engine",
                    ".internal.store.layers",
                    ".internal.store.behind",
                    ".internal.store.guard",
                    ".internal.store.redis",
                    ".internal.store.proxy",
                    ".internal.store.memory",
                    ".internal.redis",
                    ".internal.config",
                    ".internal.rules",
                    ".internal.caller",
                    ".internal.store",
                    ".internal.model",
                    ".internal.text",
                    ".internal.key",
                    ".internal.support",
                    ".web",
                    ".internal.provider",
                    "",
                    ".annotation")
            .map(name -> "dev.ratelimit" + name)
            .toList();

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
    void decidingNeedsNeitherHttpNorRedisNorMeters() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..engine",
                        "..model",
                        "..caller",
                        "..store",
                        "..store.guard",
                        "..store.memory",
                        "..internal.aspect")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "jakarta.servlet..",
                        "org.springframework.web..",
                        "org.springframework.http..",
                        "org.redisson..",
                        "io.micrometer..")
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
                        "DecisionListener",
                        "QuotaThresholdEvent",
                        "Usage",
                        "Subscription",
                        "SubscriptionLookup",
                        "RateLimitExceededException",
                        "ClientResolver",
                        "KeyResolver",
                        "RateLimitInterceptor",
                        "RejectionWriter");
    }
}

package dev.ratelimit.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.http.Stack;
import dev.ratelimit.internal.http.WebChecks;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.redis.RedisUrls;
import dev.ratelimit.internal.store.proxy.ProxyStore;
import dev.ratelimit.web.KeyResolver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.PropertySource;

/** Every example in the manual passes the checks of start-up. No store is opened, so nothing is connected to. */
class DocsExamplesTest {

    private static final Pattern BLOCK = Pattern.compile("(?ms)^( *)```(ya?ml|properties)\\s*?\\n(.*?)^\\1```");
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{([A-Z_0-9]+)}");
    private static final Pattern BEAN = Pattern.compile("\\bbean:(\\w+)");

    @TestFactory
    List<DynamicTest> everyExampleLoads() throws IOException {
        List<Path> pages = new ArrayList<>();
        for (String folder : List.of("..", "../docs")) {
            try (Stream<Path> files = Files.list(Path.of(folder))) {
                files.filter(file -> file.toString().endsWith(".md")).sorted().forEach(pages::add);
            }
        }
        List<DynamicTest> tests = new ArrayList<>();
        for (Path page : pages) {
            String text = Files.readString(page);
            BLOCK.matcher(text).results().forEach(block -> {
                String place = page.getFileName() + ":"
                        + (text.substring(0, block.start()).lines().count() + 1);
                tests.add(dynamicTest(
                        place, () -> assertThatCode(() -> load(block)).as(place).doesNotThrowAnyException()));
            });
        }
        assertThat(tests).as("examples in %s", pages).isNotEmpty();
        return tests;
    }

    @Test
    void badExampleWouldBeCaught() {
        String page = """
                ```yaml
                ratelimit.rules.api.limt: 5/min
                ```
                - In a list:
                  ```properties
                  ratelimit.rules.api.path=/a/{id
                  ```
                """;

        assertThat(BLOCK.matcher(page).results())
                .hasSize(2)
                .allSatisfy(
                        block -> assertThatThrownBy(() -> load(block)).hasMessageStartingWith("ratelimit.rules.api."));
    }

    private static void load(MatchResult block) {
        String text = block.group(3).stripIndent();
        List<PropertySource<?>> documents = Typed.documents(
                block.group(2).equals("properties")
                        ? new PropertiesPropertySourceLoader()
                        : new YamlPropertySourceLoader(),
                text);
        assertThat(documents).as("settings in the example").isNotEmpty();
        for (PropertySource<?> document : documents) {
            check(Typed.environment(readersVariables(text), document, documents.get(0)), text);
        }
    }

    private static void check(ConfigurableEnvironment environment, String text) {
        Settings settings = Settings.read(environment);
        settings.store().url().ifPresent(url -> RedisUrls.describe(url.text(), url.where()));
        try (GenericApplicationContext context = new GenericApplicationContext()) {
            context.setEnvironment(environment);
            BEAN.matcher(text)
                    .results()
                    .map(bean -> bean.group(1))
                    .distinct()
                    .forEach(name -> context.registerBean(name, KeyResolver.class, () -> request -> null));
            context.refresh();
            // With Spring Security, where the checks are strictest.
            WebChecks servlet = new WebChecks(
                    settings, new Stages(true, false, settings.client().clients()), Stack.SERVLET, context);
            List<Consumer<Rule>> checks =
                    settings.store().type().choice(StoreSettings.Type.class) == StoreSettings.Type.PROXY_MANAGER
                            ? List.of(servlet, ProxyStore::check)
                            : List.of(servlet);
            settings.rules()
                    .compiler(checks)
                    .compile(settings.rules().plans(), settings.rules().specs());
            servlet.afterSingletonsInstantiated();
        }
    }

    /** Stand-ins for the variables that an example leaves to its reader. */
    private static PropertySource<?> readersVariables(String text) {
        return Typed.variables(VARIABLE.matcher(text)
                .results()
                .map(variable -> variable.group(1))
                .map(name -> name + "=" + (name.endsWith("URL") ? "redis://127.0.0.1" : name))
                .toArray(String[]::new));
    }
}

package dev.ratelimit.manual;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/**
 * Every Java example in the manual compiles. One may hold classes, members or statements, and {@code { ... }} for a
 * body. What belongs to the reader comes from {@link Application}.
 */
class JavaExamplesTest {

    // The groups are an excuse for not compiling the example, and its code.
    private static final Pattern EXAMPLE_OR_LINE =
            Pattern.compile("(?m)^(<!-- not compiled: .+ -->\\n)? *```java\\n((?s:.*?))^ *```|^.+");
    private static final Pattern CLASS = Pattern.compile("(?m)^(public )?(class|record|interface) ");

    // The test starter depends on this module, so it is read as source.
    private static final List<String> OPTIONS =
            List.of("-proc:none", "-sourcepath", "../ratelimit-spring-boot-starter-test/src/main/java");
    private static final String IMPORTS = Stream.of("""
                    dev.ratelimit.* dev.ratelimit.annotation.* dev.ratelimit.autoconfigure.* dev.ratelimit.web.* dev.ratelimit.reactive.* reactor.core.publisher.* dev.ratelimit.test.*
                    java.time.* java.util.* java.util.concurrent.* java.util.function.* org.junit.jupiter.api.*
                    org.redisson.Redisson org.redisson.api.RedissonClient org.redisson.config.*
                    ~beans.factory.annotation.* ~context.annotation.* ~context.event.EventListener ~http.*
                    ~web.bind.annotation.* ~web.client.* ~web.reactive.function.client.WebClient ~messaging.handler.annotation.* ~messaging.simp.annotation.*
                    ~security.config.Customizer ~security.config.annotation.web.builders.* ~security.config.http.*
                    ~security.web.* ~boot.security.autoconfigure.actuate.web.servlet.* ~boot.autoconfigure.*
                    ~boot.test.context.* ~boot.webmvc.test.autoconfigure.* ~test.context.bean.override.mockito.*
                    ~test.web.servlet.assertj.* ~http.client.* ~security.authentication.* ~security.core.context.SecurityContextHolder
                    """.split("\\s+"))
            .map(name -> "import " + name.replace("~", "org.springframework.") + ";")
            .collect(Collectors.joining("", "import static org.assertj.core.api.Assertions.*;", ""));

    @TestFactory
    List<DynamicTest> everyExampleCompiles() throws IOException {
        List<DynamicTest> tests = new ArrayList<>();
        try (Stream<Path> docs = Files.list(Path.of("../docs"))) {
            for (Path page : Stream.concat(Stream.of(Path.of("../README.md")), docs.sorted())
                    .toList()) {
                String text = page.toString().endsWith(".md") ? Files.readString(page) : "";
                if (text.contains("```java")) {
                    tests.add(dynamicTest(
                            page.getFileName().toString(),
                            () -> assertThat(errorsIn(text))
                                    .as("%s; names of the reader's own belong in Application", page)
                                    .isEmpty()));
                }
            }
        }
        assertThat(tests).isNotEmpty();
        return tests;
    }

    @Test
    void badExampleOfEachShapeWouldBeCaught() {
        String page = """
                ```java
                class Mine { Decison decision; }
                ```
                A member:
                ```java
                @RateLimited(limt = "5/min")
                Report report() { ... }
                ```
                - Statements, in a list:
                  ```java
                  limiter.tryAcquire(client);
                  ```
                """;

        assertThat(errorsIn(page))
                .extracting(error -> error.split(":")[0])
                .containsExactlyInAnyOrder("line 2", "line 6", "line 11");
    }

    /** The page becomes one class, line for line, so that the compiler's line numbers are the page's. */
    private static List<String> errorsIn(String page) {
        Matcher parts = EXAMPLE_OR_LINE.matcher(page);
        String body = parts.replaceAll(part -> Matcher.quoteReplacement(asJava(part)));
        return compile(IMPORTS + "class Page extends " + Application.class.getName() + " {" + body + "}", true);
    }

    private static String asJava(MatchResult part) {
        if (part.group(2) == null || part.group(1) != null) {
            return part.group().replaceAll(".", "");
        }
        String code = "\n"
                + part.group(2)
                        .replace("{ ... }", "{ throw new Error(); }")
                        // The reader has a class of that name too.
                        .replace("@Order(", "@org.springframework.core.annotation.Order(");
        if (CLASS.matcher(code).find()) {
            return code;
        }
        String header = "class At" + part.start() + " {";
        String members = header + code + "}";
        return compile(members, false).isEmpty() ? members : header + "void run() throws Exception {" + code + "}}";
    }

    private static List<String> compile(String source, boolean beyondSyntax) {
        JavaFileObject file = new SimpleJavaFileObject(URI.create("string:///Page.java"), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return source;
            }
        };
        DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
        JavacTask task = (JavacTask)
                ToolProvider.getSystemJavaCompiler().getTask(null, null, found, OPTIONS, null, List.of(file));
        try {
            task.parse();
            if (beyondSyntax) {
                task.analyze();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return found.getDiagnostics().stream()
                .filter(each -> each.getKind() == Diagnostic.Kind.ERROR)
                .map(each -> "line " + each.getLineNumber() + ": " + each.getMessage(Locale.ROOT))
                .toList();
    }
}

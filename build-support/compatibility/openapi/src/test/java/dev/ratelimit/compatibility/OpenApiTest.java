package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.DocumentContext;
import com.jayway.jsonpath.JsonPath;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.web.RejectionWriter;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.headers.Header;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import io.swagger.v3.oas.models.responses.ApiResponses;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springdoc.core.customizers.OperationCustomizer;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;

class OpenApiTest {

    private static final String HEAD = "**Rate limits**\n\n| Rule | Plan | Limit | Notes |\n|---|---|---|---|\n";
    private static final String API = """
            | `api` | free | 60/min, 10000/month |  |
            | `api` | paid | 600/min |  |
            | `api` | enterprise | 6000/min |  |
            """;
    private static final List<String> FIGURES =
            List.of("X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset");

    private static ConfigurableApplicationContext app;
    private static DocumentContext document;

    @RestController
    @EnableAutoConfiguration
    static class Shop {
        @GetMapping({"/api/books", "/api/free", "/about"})
        public String page() {
            return "ok";
        }

        @GetMapping("/api/search")
        @RateLimited(value = "search", cost = "5")
        @Operation(description = "Finds books.")
        @ApiResponse(responseCode = "200", description = "Found.")
        @ApiResponse(
                responseCode = "429",
                description = "Slow down.",
                headers = @Header(name = "retry-after", description = "Ours."))
        public String search() {
            return "ok";
        }

        @GetMapping("/export")
        @RateLimited(value = "export", limit = "100/h", key = "ip", cost = "#rows")
        public String export(@RequestParam int rows) {
            return "ok";
        }

        @GetMapping({"/orders/{id}", "/orders/latest"})
        public String order(@PathVariable(required = false) String id) {
            return "ok";
        }

        @PostMapping("/orders/{id}")
        public String pay(@PathVariable String id) {
            return "ok";
        }
    }

    static class OwnBody {
        @Bean
        RejectionWriter writer() {
            return (request, response, decision) -> response.getWriter().write("Slow down.");
        }
    }

    static class SharedResponses {
        @Bean
        OperationCustomizer sameForAll() {
            ApiResponses shared = new ApiResponses();
            for (String status : List.of("200", "429")) {
                shared.addApiResponse(
                        status,
                        new io.swagger.v3.oas.models.responses.ApiResponse()
                                .description("Ours.")
                                .addHeaderObject("Trace", new io.swagger.v3.oas.models.headers.Header()));
            }
            shared.addApiResponse("201", new io.swagger.v3.oas.models.responses.ApiResponse().$ref("Made"));
            return (operation, handler) -> operation.responses(shared);
        }
    }

    @BeforeAll
    static void start() {
        app = start(Shop.class);
        document = read(app, "");
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @Test
    void aPathRuleShowsItsLimitsPerPlanItsRefusalAndItsHeaders() {
        assertThat(text("/api/books", "get.description")).isEqualTo(HEAD + API);
        assertThat(keys(document, "/api/books", "get.responses")).containsExactly("200", "429");
        assertThat(keys(document, "/api/books", "get.responses.200.headers")).containsExactlyElementsOf(FIGURES);
        assertThat(keys(document, "/api/books", "get.responses.429.headers"))
                .containsAll(FIGURES)
                .contains("Retry-After");
        assertThat(text("/api/books", "get.responses.429.headers.Retry-After.schema.type"))
                .isEqualTo("integer");
    }

    @Test
    void theBodyIsDescribedAsItIsSent() {
        Map<String, Object> sent = JsonPath.read(
                client(app)
                        .get()
                        .uri("/export?rows=101")
                        .<String>exchange((request, response) -> response.bodyTo(String.class)),
                "$");

        assertThat(keys(document, "/export", "get.responses.429.content['application/problem+json'].schema.properties"))
                .containsExactlyInAnyOrderElementsOf(sent.keySet());
    }

    @Test
    void whatTheApplicationWroteIsKept() {
        assertThat(text("/api/search", "get.description")).isEqualTo("Finds books.\n\n" + HEAD + API + """
                | `search` | free | 10/s | A request counts as 5. |
                | `search` | paid, enterprise | 50/s | A request counts as 5. |
                """);
        assertThat(text("/api/search", "get.responses.429.description")).isEqualTo("Slow down.");
        assertThat(text("/api/search", "get.responses.429.headers.retry-after.description"))
                .isEqualTo("Ours.");
        assertThat(keys(document, "/api/search", "get.responses.429.headers"))
                .containsAll(FIGURES)
                .doesNotContain("Retry-After");
    }

    @Test
    void anAnnotationAloneIsShown() {
        assertThat(text("/export", "get.description"))
                .isEqualTo(HEAD + "| `export` | all | 100/h | By address. The cost depends on the request. |\n");
        assertThat(document.jsonString()).doesNotContain("x-ratelimit");
    }

    @Test
    void aRuleMeetsOnlyItsOwnPathsAndMethods() {
        assertThat(text("/orders/{id}", "get.description"))
                .isEqualTo(HEAD + "| `orders` | all | 200 concurrent | Shared by all callers. |\n");
        assertThat(keys(document, "/orders/{id}", "get.responses")).containsExactly("200", "503");
        assertThat(keys(document, "/orders/{id}", "post.responses")).containsExactly("200");
        assertThat(keys(document, "/orders/latest", "get.responses")).containsExactly("200");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/api/free", "/about"})
    void excludedAndShadowedOperationsAreLeftAlone(String path) {
        assertThat(keys(document, path, "get")).doesNotContain("description");
        assertThat(keys(document, path, "get.responses")).containsExactly("200");
        assertThat(keys(document, path, "get.responses.200")).doesNotContain("headers");
    }

    @Test
    void responsesThatOperationsShareGainHeadersOnlyWhereThereAreLimits() {
        try (ConfigurableApplicationContext other = start(SharedResponses.class)) {
            DocumentContext shared = read(other, "");

            assertThat(keys(shared, "/api/books", "get.responses.200.headers"))
                    .containsAll(FIGURES)
                    .contains("Trace");
            assertThat(keys(shared, "/api/books", "get.responses.201")).containsExactly("$ref");
            assertThat(keys(shared, "/about", "get.responses")).containsExactlyInAnyOrder("200", "201", "429");
            assertThat(keys(shared, "/about", "get.responses.200.headers")).containsExactly("Trace");
            assertThat(keys(shared, "/about", "get.responses.429.headers")).containsExactly("Trace");
        }
    }

    @Test
    void groupsFollowTheSettingsAndAreTheSameEachTime() {
        try (ConfigurableApplicationContext other = start(
                OwnBody.class,
                "springdoc.cache.disabled=true",
                "springdoc.api-docs.version=openapi_3_0",
                "springdoc.group-configs[0].group=shop",
                "springdoc.group-configs[0].paths-to-match=/export",
                "ratelimit.rules.export.on-store-failure=closed",
                "ratelimit.response.headers=ietf-draft-12")) {
            DocumentContext group = read(other, "/shop");

            assertThat(keys(group, "/export", "get.responses")).containsExactly("200", "429", "503");
            assertThat(keys(group, "/export", "get.responses.429")).doesNotContain("content");
            assertThat(keys(group, "/export", "get.responses.429.headers"))
                    .containsExactly("Retry-After", "RateLimit-Policy", "RateLimit");
            assertThat(read(other, "/shop").jsonString()).isEqualTo(group.jsonString());
        }
    }

    @Test
    void aConditionIsDescribedWithoutTheWayAroundIt() {
        try (ConfigurableApplicationContext other = start(
                Shop.class,
                "ratelimit.rules.api.when=plan:paid, header:X-Tenant=secret",
                "ratelimit.rules.api.unless=header:X-Internal",
                "ratelimit.rules.export.when=anonymous",
                "ratelimit.rules.export.unless=plan:enterprise")) {
            DocumentContext described = read(other, "");

            assertThat(described.<String>read("$.paths['/api/books'].get.description"))
                    .contains(
                            "| `api` | paid | 600/min | Only for requests with some values of the header `X-Tenant`. Some requests are exempt. |",
                            "| enterprise |")
                    .doesNotContain("free", "secret", "X-Internal");
            assertThat(described.<String>read("$.paths['/export'].get.description"))
                    .contains("| `export` | free, paid | 100/h | Only for anonymous callers. By address.");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ratelimit.openapi.enabled=false", "ratelimit.enabled=false"})
    void switchedOffItAddsNothing(String property) {
        try (ConfigurableApplicationContext other = start(Shop.class, property)) {
            assertThat(read(other, "").jsonString()).contains("Finds books.").doesNotContainIgnoringCase("limit");
        }
    }

    private static ConfigurableApplicationContext start(Class<?> beans, String... properties) {
        return new SpringApplicationBuilder(Shop.class, beans)
                .properties(
                        "server.port=0",
                        "server.address=127.0.0.1",
                        "server.shutdown=immediate",
                        "spring.main.banner-mode=off",
                        "ratelimit.store=memory",
                        "ratelimit.plans.free=60/min, 10,000/month",
                        "ratelimit.plans.enterprise=6000/min",
                        "ratelimit.plans.internal=unlimited",
                        "ratelimit.plan-extends.enterprise=paid",
                        "ratelimit.exempt-plans=internal",
                        "ratelimit.rules.api.path=/api/**",
                        "ratelimit.rules.api.exclude=/api/free",
                        "ratelimit.rules.search.limit=10/s",
                        "ratelimit.rules.search.plans.paid=50/s",
                        "ratelimit.rules.orders.path=/orders/{number:[0-9]+}",
                        "ratelimit.rules.orders.method=GET",
                        "ratelimit.rules.orders.key=global",
                        "ratelimit.rules.orders.limit=200 concurrent",
                        "ratelimit.rules.orders.status=503",
                        "ratelimit.rules.trial.path=/about",
                        "ratelimit.rules.trial.shadow=true")
                .properties(properties)
                .run();
    }

    private static RestClient client(ConfigurableApplicationContext of) {
        return RestClient.create("http://127.0.0.1:" + of.getEnvironment().getProperty("local.server.port"));
    }

    private static DocumentContext read(ConfigurableApplicationContext of, String group) {
        return JsonPath.parse(
                client(of).get().uri("/v3/api-docs" + group).retrieve().body(String.class));
    }

    private static String text(String path, String field) {
        return document.read("$.paths['" + path + "']." + field);
    }

    private static Set<String> keys(DocumentContext in, String path, String field) {
        return in.<Map<String, Object>>read("$.paths['" + path + "']." + field).keySet();
    }
}

package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.ext.ExceptionMapper;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.stream.Stream;
import org.glassfish.jersey.server.ResourceConfig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.stereotype.Component;
import org.springframework.util.ClassUtils;

class JerseyTest {
    private static final HttpClient HTTP = HttpClient.newHttpClient();

    @EnableAutoConfiguration
    static class Application {
        @Bean
        ResourceConfig resources(Environment environment) {
            ResourceConfig config = new ResourceConfig(Pages.class, CatchAll.class);
            return environment.containsProperty("own-mapper") ? config.register(OwnMapper.class) : config;
        }
    }

    @Path("/")
    @Component
    public static class Pages {
        private final RateLimiter limiter;

        Pages(RateLimiter limiter) {
            this.limiter = limiter;
        }

        @GET
        @Path("annotated")
        @RateLimited(value = "annotated", limit = "1/h")
        public String annotated() {
            return "ok";
        }

        @GET
        @Path("coded")
        public String coded() {
            limiter.tryAcquire("coded", Client.of("ann")).orThrow();
            return "ok";
        }

        @GET
        @Path("{page: exact|slashed|free}")
        public String page() {
            return "ok";
        }
    }

    public static class CatchAll implements ExceptionMapper<Throwable> {
        @Override
        public Response toResponse(Throwable failure) {
            return Response.serverError().entity(failure.toString()).build();
        }
    }

    public static class OwnMapper implements ExceptionMapper<RateLimitExceededException> {
        @Override
        public Response toResponse(RateLimitExceededException refusal) {
            return Response.status(429).entity("own").build();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"servlet", "filter"})
    void limitsHoldAndRefusalsLookAsTheyDoElsewhere(String type) {
        try (ConfigurableApplicationContext app = start("spring.jersey.type=" + type)) {
            for (String rule : new String[] {"annotated", "coded"}) {
                assertThat(get(app, "/" + rule).body()).isEqualTo("ok");
                HttpResponse<String> refusal = get(app, "/" + rule);
                assertThat(refusal.statusCode()).as(refusal.body()).isEqualTo(429);
                assertThat(refusal.headers().allValues("Retry-After")).hasSize(1);
                assertThat(refusal.headers().allValues("Content-Type")).containsExactly("application/problem+json");
                assertThat(refusal.body()).contains("\"violated-policies\":[\"" + rule + "\"]");
            }
            assertThat(statuses(app, "/exact/", "/exact", "/exact/", "/exact;a=b/", "/%65xact/"))
                    .containsExactly(200, 429, 429, 429, 429);
            assertThat(statuses(app, "//exact", "/exact//")).doesNotContain(200);
            assertThat(statuses(app, "/slashed", "/slashed/")).containsExactly(200, 429);
            assertThat(statuses(app, "/free", "/free")).containsExactly(200, 200);
        }
    }

    @Test
    void starterBringsNoReactor() {
        assertThat(ClassUtils.isPresent("reactor.core.publisher.Mono", null)).isFalse();
    }

    @Test
    void mapperThatNamesTheExceptionWins() {
        try (ConfigurableApplicationContext app = start("own-mapper=true")) {
            get(app, "/coded");
            assertThat(get(app, "/coded").body()).isEqualTo("own");
        }
    }

    private static ConfigurableApplicationContext start(String property) {
        return new SpringApplicationBuilder(Application.class, Pages.class)
                .properties("server.port=0", "server.address=127.0.0.1", "server.shutdown=immediate", property)
                .properties("server.servlet.register-default-servlet=true")
                .properties("ratelimit.rules.coded.programmatic=true", "ratelimit.rules.coded.limit=1/h")
                .properties("ratelimit.rules.exact.path=/exact", "ratelimit.rules.exact.limit=1/h")
                .properties("ratelimit.rules.slashed.path=/slashed/", "ratelimit.rules.slashed.limit=1/h")
                .properties("ratelimit.rules.none.path=/free/**", "ratelimit.rules.none.limit=0")
                .properties("ratelimit.rules.none.exclude=/free")
                .run();
    }

    private static Stream<Integer> statuses(ConfigurableApplicationContext app, String... paths) {
        return Stream.of(paths).map(path -> get(app, path).statusCode());
    }

    private static HttpResponse<String> get(ConfigurableApplicationContext app, String path) {
        URI uri = URI.create("http://127.0.0.1:" + app.getEnvironment().getProperty("local.server.port") + path);
        return HTTP.sendAsync(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString())
                .join();
    }
}

package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.annotation.RateLimited;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.ResponseEntity;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.UrlBasedCorsConfigurationSource;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** An application that compiles unchanged against both lines of Boot. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
class Shop {

    static final String ORIGIN = "https://shop.example";

    @Bean
    SecurityFilterChain security(HttpSecurity http) throws Exception {
        CorsConfiguration allowed = new CorsConfiguration();
        allowed.addAllowedOrigin(ORIGIN);
        UrlBasedCorsConfigurationSource cors = new UrlBasedCorsConfigurationSource();
        cors.registerCorsConfiguration("/cors/security", allowed);
        return http.csrf(AbstractHttpConfigurer::disable)
                .cors(it -> it.configurationSource(cors))
                .httpBasic(Customizer.withDefaults())
                .formLogin(Customizer.withDefaults())
                .authorizeHttpRequests(it -> it.requestMatchers("/private/**")
                        .authenticated()
                        .anyRequest()
                        .permitAll())
                .build();
    }

    @Bean
    UserDetailsService users() {
        return new InMemoryUserDetailsManager(
                User.withUsername("ann").password("{noop}secret").roles("free").build(),
                User.withUsername("bob").password("{noop}secret").roles("paid").build(),
                User.withUsername("olga")
                        .password("{noop}secret")
                        .roles("OPERATOR")
                        .build());
    }

    @RestController
    static class Pages {

        @GetMapping({"/filtered", "/live", "/metered", "/private/page", "/streams/page", "/cors/security"})
        String page() {
            return "ok";
        }

        @CrossOrigin(ORIGIN)
        @GetMapping("/cors/mvc")
        String crossOrigin() {
            return "ok";
        }

        @GetMapping("/annotated")
        @RateLimited(value = "annotated", limit = "3/h", cost = "#ids.size()")
        String annotated(@RequestParam List<Integer> ids) {
            return "ok";
        }

        @GetMapping("/late/async")
        Callable<String> async() {
            return () -> "ok";
        }

        @GetMapping("/late/streamed")
        StreamingResponseBody streamed() {
            return out -> {
                out.write("o".getBytes(UTF_8));
                out.flush();
                out.write("k".getBytes(UTF_8));
            };
        }

        @GetMapping("/late/thrown")
        String thrown() {
            throw new IllegalStateException("Broken on purpose");
        }

        @GetMapping("/late/sent")
        void sent(HttpServletResponse response) throws IOException {
            response.sendError(410);
        }
    }

    @RestController
    static class Streams {

        static volatile CompletableFuture<Void> breakOff = new CompletableFuture<>();

        @GetMapping({"/streams/endless", "/trial"})
        SseEmitter endless() {
            SseEmitter emitter = new SseEmitter(0L);
            CompletableFuture.runAsync(() -> {
                try {
                    while (true) {
                        emitter.send("event");
                        Thread.sleep(10);
                    }
                } catch (IOException | InterruptedException | IllegalStateException disconnected) {
                    // Spring's manual says to leave the rest to the container.
                }
            });
            return emitter;
        }

        @GetMapping("/streams/failed")
        SseEmitter failed() throws IOException {
            SseEmitter emitter = new SseEmitter(0L);
            emitter.send("event");
            breakOff.thenRun(() -> emitter.completeWithError(new IllegalStateException("Broken on purpose")));
            return emitter;
        }

        @GetMapping("/streams/thrown")
        StreamingResponseBody thrown() {
            return Streams::beginAndThrow;
        }

        @GetMapping("/streams/thrown-at-once")
        void thrownAtOnce(HttpServletRequest request, HttpServletResponse response) throws IOException {
            request.startAsync().setTimeout(0);
            beginAndThrow(response.getOutputStream());
        }

        private static void beginAndThrow(OutputStream out) throws IOException {
            out.write(new byte[100_000]);
            out.flush();
            breakOff.join();
            throw new IllegalStateException("Broken on purpose");
        }
    }

    @RestController
    static class Caught {

        @GetMapping("/caught")
        @RateLimited(limit = "0")
        String caught() {
            return "ok";
        }
    }

    @RestControllerAdvice(assignableTypes = Caught.class)
    static class CatchAll {

        @ExceptionHandler(Exception.class)
        ResponseEntity<String> anything() {
            return ResponseEntity.internalServerError().body("caught");
        }
    }

    @RestController
    static class Handled {

        @GetMapping("/handled")
        @RateLimited(value = "handled", limit = "0")
        String handled() {
            return "ok";
        }

        @ExceptionHandler
        ResponseEntity<String> refused(RateLimitExceededException refusal) {
            return ResponseEntity.status(402).body(refusal.decision().rule());
        }
    }
}

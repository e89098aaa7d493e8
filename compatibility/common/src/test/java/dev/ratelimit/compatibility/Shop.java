package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.annotation.RateLimited;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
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
                User.withUsername("bob").password("{noop}secret").roles("paid").build());
    }

    @RestController
    static class Pages {

        @GetMapping({"/filtered", "/live", "/metered", "/private/page", "/cors/security"})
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

package dev.ratelimit.compatibility;

import dev.ratelimit.annotation.RateLimited;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotBlank;
import java.security.Principal;
import java.time.Duration;
import java.util.List;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.graphql.data.method.annotation.BatchMapping;
import org.springframework.graphql.data.method.annotation.QueryMapping;
import org.springframework.graphql.data.method.annotation.SchemaMapping;
import org.springframework.graphql.data.method.annotation.SubscriptionMapping;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.simp.annotation.SendToUser;
import org.springframework.messaging.simp.config.MessageBrokerRegistry;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** An application with a controller of each kind. Its users are whoever the header {@code X-User} names. */
@SpringBootConfiguration
@EnableAutoConfiguration
@EnableWebSocketMessageBroker
class Library implements WebSocketMessageBrokerConfigurer {

    record Book(int id) {}

    record Member(@NotBlank String name) {}

    @Override
    public void registerStompEndpoints(StompEndpointRegistry registry) {
        registry.addEndpoint("/stomp");
        registry.setPreserveReceiveOrder(true);
    }

    @Override
    public void configureMessageBroker(MessageBrokerRegistry registry) {
        registry.setApplicationDestinationPrefixes("/app")
                .setPreservePublishOrder(true)
                .enableSimpleBroker("/queue");
    }

    @Bean
    @Order(Ordered.HIGHEST_PRECEDENCE)
    Filter users() {
        return (request, response, chain) -> chain.doFilter(
                new HttpServletRequestWrapper((HttpServletRequest) request) {
                    @Override
                    public Principal getUserPrincipal() {
                        String name = getHeader("X-User");
                        return name == null ? null : () -> name;
                    }
                },
                response);
    }

    @Controller
    static class Shelf {
        /** Completes on another thread, so that the book's fields are fetched away from the request's. */
        @QueryMapping
        Mono<Book> book() {
            return Mono.delay(Duration.ofMillis(20), Schedulers.boundedElastic())
                    .thenReturn(new Book(1));
        }
    }

    @Controller
    @RateLimited(value = "catalogue", limit = "2/h")
    static class Catalogue {
        @QueryMapping
        String greeting() {
            return "hello";
        }

        @SchemaMapping
        String title(Book book) {
            return "title";
        }

        @BatchMapping
        List<String> author(List<Book> books) {
            return books.stream().map(book -> "author").toList();
        }

        @SubscriptionMapping
        Flux<String> news() {
            return Flux.just("news");
        }
    }

    @Controller
    @RateLimited(value = "chat", limit = "2/h")
    static class Chat {
        @MessageMapping("/say")
        @SendToUser(destinations = "/queue/replies", broadcast = false)
        String say(String text) {
            return text;
        }
    }

    @Controller
    static class Echo {
        @MessageMapping("/echo")
        @SendToUser(destinations = "/queue/replies", broadcast = false)
        String echo(String text) {
            return text;
        }
    }

    @RestController
    static class Members {
        @PostMapping("/members")
        @RateLimited(limit = "2/h", key = "ip")
        void join(@Valid @RequestBody Member member) {}
    }
}

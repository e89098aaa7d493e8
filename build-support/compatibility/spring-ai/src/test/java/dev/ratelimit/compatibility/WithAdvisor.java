package dev.ratelimit.compatibility;

import static org.springframework.http.HttpStatus.UNAUTHORIZED;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Flux;

/** The manual quotes this. */
@RestController
class WithAdvisor {

    private static final int LONGEST_ANSWER = 900;

    private final RateLimiter limiter;
    private final ChatClient chat;

    WithAdvisor(RateLimiter limiter, ChatClient.Builder builder) {
        this.limiter = limiter;
        chat = builder.build();
    }

    @PostMapping(path = "/assistant", produces = MediaType.TEXT_EVENT_STREAM_VALUE)
    Flux<String> assistant(@RequestBody String prompt) {
        Client client = limiter.currentClient().orElseThrow(() -> new ResponseStatusException(UNAUTHORIZED));
        return chat
                .prompt(prompt)
                .options(ChatOptions.builder().maxTokens(LONGEST_ANSWER))
                .advisors(new TokenBudget(limiter, client, LONGEST_ANSWER))
                .stream()
                .content();
    }
}

package dev.ratelimit.compatibility;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Reservation;
import java.util.Objects;
import org.springframework.ai.chat.client.ChatClientRequest;
import org.springframework.ai.chat.client.ChatClientResponse;
import org.springframework.ai.chat.client.advisor.api.CallAdvisor;
import org.springframework.ai.chat.client.advisor.api.CallAdvisorChain;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisor;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisorChain;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.tokenizer.JTokkitTokenCountEstimator;
import org.springframework.ai.tokenizer.TokenCountEstimator;
import reactor.core.publisher.Flux;

/** The manual quotes this. */
record TokenBudget(RateLimiter limiter, Client client, int longestAnswer) implements StreamAdvisor, CallAdvisor {

    private static final TokenCountEstimator COUNTER = new JTokkitTokenCountEstimator();

    @Override
    public Flux<ChatClientResponse> adviseStream(ChatClientRequest request, StreamAdvisorChain chain) {
        int asked = COUNTER.estimate(request.prompt().getContents());
        return Flux.using(
                () -> limiter.reserve(client, asked + longestAnswer, "llm", "provider"),
                tokens -> chain.nextStream(request).index((index, chunk) -> {
                    tokens.add(index == 0 ? asked : 0); // the provider has accepted the prompt
                    count(Objects.requireNonNull(chunk.chatResponse()), tokens);
                    return chunk;
                }),
                Reservation::close); // at the end, on an error, and when the caller hangs up
    }

    @Override
    public ChatClientResponse adviseCall(ChatClientRequest request, CallAdvisorChain chain) {
        int asked = COUNTER.estimate(request.prompt().getContents());
        try (Reservation tokens = limiter.reserve(client, asked + longestAnswer, "llm", "provider")) {
            ChatClientResponse answer = chain.nextCall(request);
            tokens.add(asked);
            count(Objects.requireNonNull(answer.chatResponse()), tokens);
            return answer;
        }
    }

    private static void count(ChatResponse chunk, Reservation tokens) {
        int total = chunk.getMetadata().getUsage().getTotalTokens();
        if (total > 0) {
            tokens.set(total); // the provider's own count
        } else {
            chunk.getResults()
                    .forEach(
                            part -> tokens.add(COUNTER.estimate(part.getOutput().getText())));
        }
    }

    @Override
    public String getName() {
        return "token-budget";
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 1; // next to the model, so that history and documents count too
    }
}

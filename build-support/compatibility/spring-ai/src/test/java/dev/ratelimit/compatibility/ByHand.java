package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.springframework.http.HttpStatus.UNAUTHORIZED;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Reservation;
import dev.ratelimit.compatibility.Model.Chunk;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Iterator;
import java.util.stream.Stream;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** The manual quotes this. */
@RestController
class ByHand {

    private static final int LONGEST_ANSWER = 900;

    private final RateLimiter limiter;
    private final Model model;

    ByHand(RateLimiter limiter, Model model) {
        this.limiter = limiter;
        this.model = model;
    }

    @PostMapping("/chat")
    void chat(@RequestBody String prompt, HttpServletResponse response) throws IOException {
        Client client = limiter.currentClient().orElseThrow(() -> new ResponseStatusException(UNAUTHORIZED));
        long asked = model.countTokens(prompt);

        try (Reservation tokens = limiter.reserve(client, asked + LONGEST_ANSWER, "llm", "provider");
                Stream<Chunk> answer = model.stream(prompt, LONGEST_ANSWER)) { // throws if the provider refuses
            tokens.add(asked);
            response.setContentType("text/plain;charset=UTF-8");
            for (Iterator<Chunk> chunks = answer.iterator(); chunks.hasNext(); ) {
                Chunk chunk = chunks.next();
                tokens.add(chunk.tokens());
                response.getOutputStream().write(chunk.text().getBytes(UTF_8));
                response.flushBuffer(); // throws once the caller has hung up
            }
        }
    }
}

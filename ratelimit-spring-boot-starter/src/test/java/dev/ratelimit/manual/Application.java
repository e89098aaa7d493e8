package dev.ratelimit.manual;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.slf4j.Logger;
import org.springframework.web.client.RestClient;

/** The reader's own code: the classes and variables that the manual's examples use without declaring them. */
public abstract class Application {

    protected RateLimiter limiter;
    protected Client client;
    protected Logger log;

    protected Organisations orgs;
    protected Organisation org;
    protected Account account;
    protected String accountId;
    protected String apiKey;
    protected Function<String, Map<String, Object>> verifier;
    protected String token;
    protected Mail mail;

    protected Model model;
    protected String prompt;
    protected long estimate;

    protected Reports reports;
    protected String query;

    protected RestClient carrier;
    protected Carrier sdk;
    protected Order order;
    protected RetryQueue queue;

    public record Account(String id, String plan, String searchLimit, Instant signedUp) {}

    public record Answer(long tokensUsed) {}

    public record Book() {}

    public record BookController() {}

    public record Login(String username) {}

    public record Order() {}

    public record Organisation(String id, String plan, String searchLimit, Instant signedUp) {}

    public record Report() {}

    public record Session() {}

    public record Signup() {}

    public interface AccountCache {
        Optional<Account> find(String apiKey);
    }

    public interface Organisations {
        Optional<Organisation> findByApiKey(String apiKey);

        Optional<Organisation> findById(String id);

        void changePlan(String id, String plan);
    }

    public interface Mail {
        void warn(Organisation org, Object event);

        void quotaWarning(String id, long used, String limit, Instant periodEnd);
    }

    public interface Model {
        Answer ask(String prompt);

        Answer complete(String prompt);
    }

    public interface Reports {
        Report export(String query);
    }

    public interface Carrier {
        void book(Order order);
    }

    public interface RetryQueue {
        void retryIn(Order order, Duration wait);
    }

    public abstract static class ThrottledException extends RuntimeException {
        private static final long serialVersionUID = 1;

        public abstract Duration retryAfter();
    }
}

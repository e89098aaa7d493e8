package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import jakarta.validation.ConstraintViolationException;
import jakarta.validation.constraints.NotBlank;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.validation.autoconfigure.ValidationAutoConfiguration;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.retry.annotation.Backoff;
import org.springframework.retry.annotation.EnableRetry;
import org.springframework.retry.annotation.Recover;
import org.springframework.retry.annotation.Retryable;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.SimpleTransactionStatus;
import org.springframework.validation.annotation.Validated;

/** The limiter's place among Spring Retry, transactions and validation. */
class ServicesTest {

    private final Transactions transactions = new Transactions();
    private final AtomicInteger attempts = new AtomicInteger();

    @EnableRetry
    @EnableCaching
    static class RetryAndCache {}

    @EnableTransactionManagement
    static class Transacted {}

    static class Transactions implements PlatformTransactionManager {
        int begun;

        @Override
        public TransactionStatus getTransaction(TransactionDefinition definition) {
            begun++;
            return new SimpleTransactionStatus();
        }

        @Override
        public void commit(TransactionStatus status) {}

        @Override
        public void rollback(TransactionStatus status) {}
    }

    @Validated
    static class Provider {
        @RateLimited(limit = "2/h")
        @Transactional
        @Retryable(maxAttempts = 100_000, backoff = @Backoff(delay = 1))
        public void flaky(AtomicInteger attempts) {
            throw new IllegalStateException("attempt " + attempts.incrementAndGet());
        }

        @RateLimited(limit = "1/h")
        @Retryable(retryFor = IllegalStateException.class, backoff = @Backoff(delay = 1))
        public void recovered(AtomicInteger attempts) {
            throw new IllegalStateException("attempt " + attempts.incrementAndGet());
        }

        @Recover
        public void recover(IllegalStateException failure, AtomicInteger attempts) {}

        @RateLimited(limit = "1/h")
        @Transactional
        @Cacheable("rates")
        public String rate(String currency) {
            return currency;
        }

        @RateLimited(limit = "1/h")
        @Transactional
        public void save(@NotBlank String name) {}
    }

    @Test
    @Timeout(60) // All of the attempts would take 100 s.
    void eachAttemptIsChargedBeforeItsTransactionAndATightLoopEnds() {
        run(provider -> {
            assertThatThrownBy(() -> provider.flaky(attempts)).isInstanceOf(RateLimitExceededException.class);
            assertThat(attempts).hasValue(2);
            assertThat(transactions.begun).isEqualTo(2);
        });
    }

    @Test
    void refusalThatNoRecoveryTakesReachesTheCallerUnwrapped() {
        run(provider -> {
            assertThatThrownBy(() -> provider.recovered(attempts)).isInstanceOf(RateLimitExceededException.class);
            assertThat(attempts).hasValue(1);
        });
    }

    @Test
    void limiterStandsBetweenTheCacheAndTheTransaction() {
        run(provider -> {
            provider.rate("EUR");
            provider.rate("EUR");

            assertThatThrownBy(() -> provider.rate("USD")).isInstanceOf(RateLimitExceededException.class);
            assertThat(transactions.begun).isEqualTo(1);
        });
    }

    @Test
    void invalidCallIsChargedAndARefusedOneBeginsNoTransaction() {
        run(provider -> {
            assertThatThrownBy(() -> provider.save("")).isInstanceOf(ConstraintViolationException.class);
            int begun = transactions.begun;

            assertThatThrownBy(() -> provider.save("ann")).isInstanceOf(RateLimitExceededException.class);
            assertThat(transactions.begun).isEqualTo(begun);
        });
    }

    private void run(Consumer<Provider> test) {
        new ApplicationContextRunner()
                .withConfiguration(
                        AutoConfigurations.of(RateLimitAutoConfiguration.class, ValidationAutoConfiguration.class))
                .withUserConfiguration(RetryAndCache.class, Transacted.class, Provider.class)
                .withBean(CacheManager.class, ConcurrentMapCacheManager::new)
                .withBean(PlatformTransactionManager.class, () -> transactions)
                .run(context -> test.accept(context.getBean(Provider.class)));
    }
}

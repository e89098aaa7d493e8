package dev.ratelimit.test;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;

/**
 * Makes the application's limits testable, in a {@code @SpringBootTest} or in a slice such as {@code @WebMvcTest} or
 * {@code @WebFluxTest}.
 *
 * <ul>
 *   <li>The limits are kept in memory, also where the application configures Redis.
 *   <li>The limiter's clock stands at 2026-01-01T00:00:00Z until {@link RateLimitTester#advance} moves it. The
 *       application's own {@code Clock} is left alone.
 *   <li>The {@code SubscriptionLookup} and the listeners for {@code QuotaThresholdEvent} run on the calling thread, so
 *       they see the rows of a {@code @Transactional} test. In WebFlux the lookup keeps off the event loop.
 *   <li>Before each test and its {@code @BeforeEach} methods, the limiter forgets its counts, bans, pauses, live changes
 *       and the lookup's answers, and its clock goes back. So tests that share a context must not run in parallel.
 * </ul>
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Documented
@Inherited
@ImportAutoConfiguration(RateLimitAutoConfiguration.class)
public @interface AutoConfigureRateLimit {}

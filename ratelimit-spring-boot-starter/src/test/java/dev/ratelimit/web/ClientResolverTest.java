package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@ExtendWith(OutputCaptureExtension.class)
class ClientResolverTest {

    private static final AtomicInteger CALLS = new AtomicInteger();

    @AutoClose
    private static final App APP = Setup.with(Beans.class)
            .set("ratelimit.client.unlisted=anonymous", "ratelimit.client.members.free=demoted")
            .set("ratelimit.plans.guest=7/h", "ratelimit.client.anonymous-plan=guest")
            .rule("api", "path=/api/**")
            .start();

    @RestController
    static class Beans {
        @Bean
        ClientResolver accounts() {
            return request -> {
                CALLS.incrementAndGet();
                return Optional.ofNullable(request.getParameter("id"))
                        .map(id -> Client.of(id, request.getParameter("plan")));
            };
        }

        @GetMapping("/api/annotated")
        @RateLimited
        String annotated() {
            return "ok";
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @Test
    void namingAPlanVouchesForAnUnlistedId() {
        assertThat(APP.get("/api/x?id=ann&plan=paid").remaining()).isEqualTo(599);
        assertThat(APP.get("/api/x?id=bob&plan=paid").remaining()).isEqualTo(599);
    }

    @Test
    void unlistedIdWithoutAPlanAndNoClientAtAllCountByAddress() {
        assertThat(APP.get("/api/x?id=ann").remaining()).isEqualTo(6);
        assertThat(APP.get("/api/x").remaining()).isEqualTo(5);
    }

    @Test
    void membershipBeatsTheResolversPlanAndAnUnknownPlanIsTheDefault() {
        assertThat(APP.get("/api/x?id=demoted&plan=paid").remaining()).isEqualTo(59);
        assertThat(APP.get("/api/x?id=ann&plan=platinum").remaining()).isEqualTo(59);
    }

    @Test
    void throwingResolverCountsByAddressOnTheDefaultPlan(CapturedOutput log) {
        // Client.of refuses a blank id.
        assertThat(APP.get("/api/x?id=&plan=paid").remaining()).isEqualTo(59);
        assertThat(APP.get("/api/x?id=+&plan=paid").remaining()).isEqualTo(58);
        assertThat(log.getAll()).containsOnlyOnce("The ClientResolver threw");
    }

    @Test
    void runsOnceForFilterAndAnnotationAndNotAtAllWithoutARule() {
        int before = CALLS.get();
        APP.get("/api/annotated?id=ann&plan=paid");
        APP.get("/unlimited?id=ann&plan=paid");
        assertThat(CALLS).hasValue(before + 1);
    }
}

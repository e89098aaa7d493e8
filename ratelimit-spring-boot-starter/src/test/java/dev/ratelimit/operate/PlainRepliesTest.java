package dev.ratelimit.operate;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collection;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.context.annotation.Bean;

/** A native image has no hints for replies, so they must need no reflection. */
class PlainRepliesTest {

    static class Recording {
        final Queue<Object> replies = new ConcurrentLinkedQueue<>();

        @Bean
        OperationInvokerAdvisor recorder() {
            return (endpoint, type, parameters, invoker) -> context -> {
                Object result = invoker.invoke(context);
                replies.add(result instanceof WebEndpointResponse<?> response ? response.getBody() : result);
                return result;
            };
        }
    }

    @Test
    void repliesHoldOnlyWhatJsonHas() {
        try (Instance instance = Instance.with(
                Recording.class, "ratelimit.rules.api.path=/api/**", "ratelimit.rules.api.limit=1/h, 5/day")) {
            instance.calls(2, "/api/x", "ann");
            instance.change(Instance.RULES + "api", "{'status':503,'for':'1h'}");
            instance.change(Instance.PLANS + "free", "{'limit':'2/h','preview':true}");
            instance.change(Instance.CLIENTS, "{'client':'ann','plan':'paid','for':'1h'}");
            instance.change(Instance.CLIENTS, "{'client':'bob','banFor':'1h'}");
            instance.read(Instance.OVERVIEW);
            instance.read(Instance.CLIENTS);
            Instance.eventually(() -> assertThat(
                            instance.read(Instance.CLIENTS + "?client=ann").get("recentRefusals"))
                    .isNotEmpty());

            assertThat(leaves(instance.app().bean(Recording.class).replies))
                    .hasSizeGreaterThan(100)
                    .hasOnlyElementsOfTypes(String.class, Number.class, Boolean.class);
        }
    }

    private static Stream<Object> leaves(Object value) {
        if (value instanceof Map<?, ?> map) {
            return leaves(map.values());
        }
        return value instanceof Collection<?> items
                ? items.stream().flatMap(PlainRepliesTest::leaves)
                : Stream.of(value);
    }
}

package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.node.ObjectNode;

/** Users' Redis servers hold this text, so every later release must pass with it unchanged. */
@Tag("servers")
class StoredFormatTest {

    @Test
    void opensAHashInFormatOne() {
        try (RedisProcess redis = RedisProcess.start()) {
            """
            format 1
            epoch 0b0e3c1e-5d0f-4c58-9d43-6f1f6b1c2a77
            revision 41
            write:41 7d1c6a0e-2b7f-4a35-8c11-90f3a5e4d2b6 plan:gold
            plan:gold limit=3%2Fh&name=gold
            rule:api limit=1%2Fh&name=api&plans.gold=2%2Fh%2C+9%2Fday
            rule:signup algorithm=leaky-bucket&ban=15m&cost=2&count=successes&created=true&enabled=false\
            &exclude=%2Fsign-up%2Fhelp&key=ip%2Cparam%3Au&limit=4%2Fh&max-wait=2s&method=POST&name=sign-up\
            &on-store-failure=closed&path=%2Fsign-up%2F**&shadow=true
            assignment:h_HRQFXtqFAPXvYfxgBT5LYw label=cu***&plan=gold
            ban:h_N02tRBL8kXwU_9VA8ci-Vg label=cu***&until=32503680000000
            ban:h_R01DL7VdP-WhLHszQop_aw label=192.0.2.1&until=32503680000000
            ban:h_U2el2sA38B7-lq7MGv_sLA label=cu***&until=1000
            ban:h_6Uzzxt-oprqelGGC80FL_w folded=h_7biixj8YgFhyWGgbEtFtMQ&label=A***&until=32503680000000
            later:kind anything""".lines()
                    .map(line -> line.split(" ", 2))
                    .forEach(pair -> redis.command("HSET", "ops:live", pair[0], pair[1]));

            try (Instance one =
                    Instance.on(redis, "ratelimit.rules.api.path=/api", "ratelimit.client.trusted-proxies=127.0.0.1")) {
                assertThat(one.read(OVERVIEW).get("overridesNotApplied")).isEmpty();
                assertThat(one.read(PLANS + "gold", "/limit")).isEqualTo("3/h");
                assertThat(one.calls(3, "/api", "customer-1")).containsExactly(200, 200, 429);
                assertThat(one.calls(1, "/api", "customer-2")).containsExactly(429);
                assertThat(one.calls(2, "/api", "customer-3")).containsExactly(200, 429);
                assertThat(one.app()
                                .get("/page", "X-Forwarded-For", "192.0.2.1")
                                .status())
                        .isEqualTo(429);
                one.change(RULES + "login", "{'path':'/login','key':'param:u'}");
                assertThat(one.app().get("/login?u=ALICE").status()).isEqualTo(429);
                assertThat(((ObjectNode) one.read(RULES + "sign-up"))
                                .without(List.of("sources", "counts", "fleetCounts", "plans", "override")))
                        .isEqualTo(json("""
                                {'name':'sign-up','path':['/sign-up/**'],'exclude':['/sign-up/help'],'method':['POST'],
                                 'programmatic':false,'key':['ip','param:u'],'limit':'4/h','algorithm':'leaky-bucket',
                                 'cost':'2','count':'successes','maxWait':'2s','ban':'15min','shadow':true,
                                 'enabled':false,'onStoreFailure':'closed','status':429,'notifyAt':[],
                                 'tolerance':'0%','when':[],'unless':[],'created':true}"""));

                one.change(RULES + "api", "{'maxWait':'1s'}");

                assertThat(redis.command("HMGET", "ops:live", "format", "revision", "rule:api", "later:kind"))
                        .isEqualTo(List.of(
                                "1", "43", "limit=1%2Fh&max-wait=1s&name=api&plans.gold=2%2Fh%2C+9%2Fday", "anything"));
            }
        }
    }
}

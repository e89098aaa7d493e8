package dev.ratelimit.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Policy.Mode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.LoggerFactory;

/** Damages good entries at random, as a hand edit or another release might. */
class StoredEntriesFuzzTest {

    private static final Digest KEPT = new Digest(0, 1);
    private static final Digest FUZZED = new Digest(0, 2);
    private static final Map<String, String> BYSTANDERS = Map.of(
            "rule:search",
            "limit=7%2Fh&name=search",
            "plan:silver",
            "limit=8%2Fh&name=silver",
            "ban:" + KEPT.handle(),
            "label=k***&until=" + Node.FAR_FUTURE,
            "assignment:" + KEPT.handle(),
            "label=k***&plan=silver");
    private static final List<List<String>> GOOD = List.of(
            List.of("rule:api", "limit=1%2Fh+burst+3&max-wait=1s&name=api&plans.paid=2%2Fh%2C+9%2Fday"),
            List.of(
                    "rule:new",
                    "ban=15m&cost=2&created=true&key=ip%2Cparam%3Au&method=POST&name=new&path=%2Fn%2F%7Bid%3A%5Cd%2B%7D"),
            List.of("plan:gold", "limit=3%2Fh&name=gold"),
            List.of("assignment:" + FUZZED.handle(), "label=f***&plan=paid"),
            List.of("ban:" + FUZZED.handle(), "folded=" + KEPT.handle() + "&label=F***&until=1798269766479"));
    private static final List<String> SPLINTERS = List.of(
            "",
            "&",
            "=",
            "%",
            "%00",
            "%0A",
            "%FF",
            "+",
            "%2C",
            "%7B",
            "%7D",
            "(",
            "[",
            "**",
            "-",
            "0",
            "9".repeat(19),
            "\u00e9",
            "\ud800",
            "%22",
            "&name=search",
            "&name=silver",
            "&limit=0",
            "&limit=",
            "&plans.=1%2Fs",
            "&key=path%3Ax",
            "&key=%23a",
            "&algorithm=sliding-log",
            "&until=-1",
            "&path=",
            "&programmatic=true",
            "x".repeat(9000),
            "(".repeat(3000));

    private final Logger log = (Logger) LoggerFactory.getLogger(ChangeLog.class);

    @AfterEach
    void restoreTheLog() {
        log.setLevel(null);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void eachEntryIsAppliedOrReportedAndSparesTheOthers(long seed) {
        log.setLevel(Level.OFF);
        Random random = new Random(seed);
        LivePolicy policy = Node.on(OverrideStore.NONE).policy();
        int reported = 0;
        for (int round = 0; round < 1500; round++) {
            List<String> good = GOOD.get(random.nextInt(GOOD.size()));
            String field = round % 10 == 0
                    ? Objects.requireNonNull(Kind.of(good.get(0))).field(damage(Kind.id(good.get(0)), random))
                    : good.get(0);
            String text = damage(good.get(1), random);
            Map<String, String> texts = new HashMap<>(BYSTANDERS);
            texts.put(field, text);

            ChangeLog.found(policy.apply(new OverrideStore.Update("v" + round, true, texts)), true, "The store");

            Policy now = policy.get();
            Map<String, String> problems = policy.problems();
            String input = field + " " + text;
            assertThat(problems.keySet()).as(input).isSubsetOf(field);
            assertThat(now.rules().rule("search"))
                    .as(input)
                    .extracting(rule -> rule.limits(now.rules().plan("free")).stated())
                    .hasToString("7/h");
            assertThat(now.rules().plan("silver"))
                    .as(input)
                    .extracting(Plan::limits)
                    .hasToString("8/h");
            assertThat(now.bans()).as(input).containsKey(KEPT);
            assertThat(now.assignments()).as(input).containsKey(KEPT);
            if (problems.isEmpty()) {
                assertThat(isInForce(field, now)).as(input).isTrue();
            } else {
                assertThat(problems.get(field))
                        .as(input)
                        .endsWith(".")
                        .doesNotContain("java.", "\n")
                        .hasSizeLessThan(1000);
                reported++;
            }
        }
        assertThat(reported).as("both results are exercised").isBetween(100, 1450);
    }

    private static boolean isInForce(String field, Policy policy) {
        String id = Kind.id(field);
        return switch (Objects.requireNonNull(Kind.of(field))) {
            case RULE -> policy.rules().rule(id) != null;
            case PLAN -> policy.rules().plan(id) != null;
            case ASSIGNMENT -> policy.assignments().containsKey(Digest.ofHandle(id));
            case BAN -> policy.bans().containsKey(Digest.ofHandle(id));
            case NETWORK_BAN -> policy.networkBans().all().containsKey(Networks.Block.parse(id));
            case SWITCHES -> policy.mode() == Mode.SHADOW;
        };
    }

    private static String damage(String text, Random random) {
        StringBuilder damaged = new StringBuilder(text);
        for (int cuts = 1 + random.nextInt(2); cuts > 0; cuts--) {
            int at = random.nextInt(4) == 0 ? damaged.length() : random.nextInt(damaged.length() + 1);
            damaged.replace(at, at + random.nextInt(3), SPLINTERS.get(random.nextInt(SPLINTERS.size())));
        }
        return damaged.toString();
    }
}

package dev.ratelimit.internal.overload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.app.App;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.testing.Wait;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class StandingsTest {

    @AutoClose
    private static final App APP = App.start(
            Customers.class,
            "ratelimit.overload.enabled=true",
            "ratelimit.client.key=header:X-API-Key",
            "ratelimit.plans.gold=9000/min",
            "ratelimit.plans.staff=1/min",
            "ratelimit.exempt-plans=staff",
            "ratelimit.client.members.free=fay",
            "ratelimit.client.members.paid=pam",
            "ratelimit.client.members.gold=gil",
            "ratelimit.client.members.staff=sam");

    static class Customers implements SubscriptionLookup {
        final Queue<String> asked = new ConcurrentLinkedQueue<>();

        @Override
        public Optional<Subscription> find(String id) {
            asked.add(id);
            return id.startsWith("customer") ? Optional.of(Subscription.of("paid")) : Optional.empty();
        }
    }

    @Test
    void theMostGenerousPlanGoesFirstAndAnonymousCallersLast() {
        Standings standings = standings();

        assertThat(Stream.of("sam", "gil", "pam", "fay", null)
                        .map(id -> standings.of(call(id, "192.0.2.1")).rank()))
                .isSorted()
                .doesNotHaveDuplicates();
    }

    @Test
    void listedPlansGoBeforeTheRestAndPathsBeforePlans() {
        Standings standings = standings("free", "paid");
        Standing anonymous = standings.of(call(null, "192.0.2.1"));
        Standing first = standings.of(call("fay", "192.0.2.1"));

        assertThat(Stream.of(
                                anonymous.critical(),
                                first,
                                standings.of(call("pam", "192.0.2.1")),
                                standings.of(call("gil", "192.0.2.1")),
                                anonymous,
                                first.sheddable())
                        .map(Standing::rank))
                .isSorted()
                .doesNotHaveDuplicates();
    }

    @Test
    void anAddressThatInventsAnIdIsAnonymousWhateverItSendsNext() {
        Standings standings = standings();
        Standing anonymous = standings.of(call(null, "192.0.2.2"));

        standings.lookUp(call("invented-1", "192.0.2.2"));

        Wait.until(
                "it is found out",
                () -> standings.of(call("invented-2", "192.0.2.2")).equals(anonymous));
        assertThat(APP.bean(Customers.class).asked).doesNotContain("invented-2");
    }

    @Test
    void aNewCustomerHasTheDefaultPlansPlaceUntilTheyHaveBeenServed() {
        Standings standings = standings();
        assertThat(standings.of(call("customer-1", "192.0.2.3")).rank())
                .isEqualTo(standings.of(call("fay", "192.0.2.3")).rank());

        APP.get("/anything", "X-API-Key", "customer-1");

        Wait.until(
                "their plan is known",
                () -> standings.of(call("customer-1", "192.0.2.3")).group().equals("paid"));
    }

    private static Standings standings(String... order) {
        return new Standings(APP.bean(Callers.class).options(), List.of(order));
    }

    private static Call call(@Nullable String id, String address) {
        Callers callers = APP.bean(Callers.class);
        return new Call(callers, APP.bean(LivePolicy.class).get(), new CallSource() {
            @Override
            public Credentials credentials() {
                return new Credentials(callers.idKey(id), List.of(), false);
            }

            @Override
            public @Nullable Address address() {
                return Address.parse(address);
            }

            @Override
            public @Nullable String read(KeyPart part, Rule rule) {
                return null;
            }
        });
    }
}

package dev.ratelimit.operate;

import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

/** What instances share through Redis, they share through PostgreSQL. */
@Tag("servers")
class OnPostgresTest {

    private interface OnPostgres extends OnAStore {
        @Override
        default boolean onPostgres() {
            return true;
        }
    }

    @Nested
    class LiveChanges extends FleetTest implements OnPostgres {}

    @Nested
    class FleetView extends FleetViewTest implements OnPostgres {}

    @Nested
    class Pauses extends PausesTest implements OnPostgres {}

    @Nested
    class Tolerance extends ToleranceTest implements OnPostgres {}

    @Nested
    class Reservations extends ReservationsTest implements OnPostgres {}

    @Nested
    class Subscriptions extends SubscriptionsTest implements OnPostgres {}

    @Nested
    class Accounts extends AccountsTest implements OnPostgres {}
}

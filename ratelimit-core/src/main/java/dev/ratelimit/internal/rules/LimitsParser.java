package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads limits such as {@code 60/min, 10/s burst 50}. */
public final class LimitsParser {

    private static final int MOST_LIMITS = 8;
    private static final String NUMBER = "(0|[1-9]\\d{0,17}|[1-9]\\d{0,2}(?:[,_]\\d{3}){1,5})";
    private static final Pattern LIMIT = Pattern.compile(
            NUMBER + " ?(?:r|req|reqs|requests?)?(?: ?/ ?| per )(.+?)(?: burst ?[=:]? ?" + NUMBER + ")?",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern CONCURRENT =
            Pattern.compile(NUMBER + " ?concurrent(?: requests?| calls?)?", Pattern.CASE_INSENSITIVE);
    private static final Pattern LIFTED =
            Pattern.compile("unlimited(?: ?/ ?|\\s+)(rate|month|concurrent)|no\\s+month", Pattern.CASE_INSENSITIVE);
    private static final String FORM =
            "Write N/PERIOD [burst B], N concurrent, unlimited or 0, such as 60/min, 100/15m, 10/s burst 50 or 5000/month.";

    private LimitsParser() {}

    public static Limits parse(Setting setting) {
        List<String> items = setting.someItems();
        if (items.size() == 1 && items.get(0).equalsIgnoreCase("unlimited")) {
            return Limits.UNLIMITED;
        }
        if (items.size() == 1 && items.get(0).matches("(?i)0(?: ?/ ?\\w+| ?concurrent)?")) {
            return Limits.ZERO;
        }
        List<Limit> limits = new ArrayList<>();
        Set<Limit.Kind> lifted = new HashSet<>();
        for (String item : items) {
            Matcher kind = LIFTED.matcher(item);
            if (kind.matches()) {
                lifted.add(kind.group(1) == null ? Limit.Kind.MONTH : setting.choice(kind.group(1), Limit.Kind.class));
            } else {
                limits.add(limit(item, setting));
            }
        }
        if (limits.stream().map(Limit::kind).anyMatch(lifted::contains)) {
            throw setting.invalid("It both sets and lifts one kind of limit. Remove one of the two.");
        }
        if (limits.stream().map(Limit::period).distinct().count() < limits.size()) {
            throw setting.invalid("Give each limit a different period, and at most one as concurrent.");
        }
        if (limits.size() > MOST_LIMITS) {
            throw setting.invalid("Give at most " + MOST_LIMITS + " limits.");
        }
        return new Limits(List.copyOf(limits), false, Set.copyOf(lifted));
    }

    private static Limit limit(String item, Setting setting) {
        String text = item.replaceAll("\\s+", " ");
        Matcher concurrent = CONCURRENT.matcher(text);
        Matcher parts = LIMIT.matcher(text);
        try {
            if (concurrent.matches()) {
                return Limit.concurrent(number(concurrent.group(1)));
            } else if (parts.matches()) {
                return perPeriod(number(parts.group(1)), parts.group(2), parts.group(3));
            }
        } catch (IllegalArgumentException e) {
            throw setting.invalid(item, String.valueOf(e.getMessage()));
        }
        boolean standsAlone = item.equals("0") || item.equalsIgnoreCase("unlimited");
        throw setting.invalid(
                standsAlone
                        ? "'" + item
                                + "' cannot be combined with other limits. To lift one kind, write unlimited month, unlimited rate or unlimited concurrent."
                        : FORM);
    }

    private static Limit perPeriod(long count, String period, @Nullable String burst) {
        if (period.matches("(?i)(?:1 ?)?(?:mo|mon|months?)|P1M")) {
            if (burst != null) {
                throw new IllegalArgumentException("A month has no burst. Add a second limit, such as 60/min.");
            }
            return Limit.perMonth(count);
        }
        long millis = Periods.parse(period);
        if (millis < 0) {
            boolean calendar = period.matches("(?i)(?:\\d* ?(?:mo|mon|months?|y|yr|years?)|P\\d+[MY])");
            throw new IllegalArgumentException(
                    calendar ? "The only calendar period is one month. Otherwise use days, such as 90d." : FORM);
        }
        return new Limit(count, millis, burst == null ? count : number(burst));
    }

    private static long number(String digits) {
        return Long.parseLong(digits.replaceAll("[,_]", ""));
    }

    public static Plan plan(String name, Setting limits) {
        return new Plan(
                Setting.checkedName(name, limits.where()), Names.id(name), parse(limits), limits, null, List.of());
    }
}

package dev.ratelimit.replay.report;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.replay.advice.Peaks;
import dev.ratelimit.replay.run.Timeline;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.stream.LongStream;
import org.springframework.web.util.HtmlUtils;

/** Charts as SVG, which need no script. They hold only figures and times. */
final class Charts {

    private static final double LEFT = 80;
    private static final double RIGHT = 880;
    private static final double TOP = 15;
    private static final double BOTTOM = 175;

    private final StringBuilder svg = new StringBuilder();

    private Charts(String description) {
        svg.append("<figure><svg viewBox=\"0 0 900 200\" role=\"img\" aria-label=\"")
                .append(description)
                .append("\">");
    }

    static String traffic(Timeline timeline) {
        Charts chart = new Charts("Requests and refusals over time");
        int steps = timeline.requests().size();
        long most = Math.max(1, Collections.max(timeline.requests()));
        double width = (RIGHT - LEFT) / steps;
        LongStream.of(0, most / 2, most)
                .distinct()
                .forEach(count -> chart.level("grid", y((double) count / most), count));
        for (int step = 0; step < steps; step++) {
            long requests = timeline.requests().get(step);
            long refused = timeline.refused().get(step);
            String title = time(timeline, step) + ": " + Outline.number(refused) + " of " + Outline.number(requests)
                    + " refused";
            chart.bar("all", LEFT + step * width, width, (double) requests / most, title);
            chart.bar("refused", LEFT + step * width, width, (double) refused / most, title);
        }
        chart.text(LEFT, BOTTOM + 18, "start", time(timeline, 0));
        chart.text(RIGHT, BOTTOM + 18, "end", time(timeline, steps) + " UTC");
        return chart.finish(
                "<span class=\"all\">Requests</span> and, of those, <span class=\"refused\">refusals</span> in each "
                        + Periods.format(timeline.stepMillis()) + ".");
    }

    /** Callers stand side by side, the busiest first. Both scales are logarithmic, or a flood would flatten the rest. */
    static String peaks(Peaks peaks, long callersRefused) {
        Charts chart = new Charts("The peak of each caller, and the limit");
        long limit = peaks.limit().count();
        long callers =
                peaks.callers().values().stream().mapToLong(Long::longValue).sum();
        long highest = Math.max(limit, peaks.callers().lastKey());
        long ranked = 0;
        long above = 0;
        for (Map.Entry<Long, Long> peak : peaks.callers().descendingMap().entrySet()) {
            double from = x(logShare(ranked, callers));
            ranked += peak.getValue();
            above = peak.getKey() > limit ? ranked : above;
            chart.bar(
                    peak.getKey() > limit ? "above" : "all",
                    from,
                    x(logShare(ranked, callers)) - from,
                    logShare(peak.getKey(), highest),
                    "Callers with a peak of " + Outline.number(peak.getKey()) + ": " + Outline.number(peak.getValue()));
        }
        double limitY = y(logShare(limit, highest));
        LongStream.iterate(1, tick -> tick <= highest, tick -> tick * (highest > 1_000_000 ? 1000 : 10))
                .filter(tick -> Math.abs(y(logShare(tick, highest)) - limitY) > 14)
                .forEach(tick -> chart.level("grid", y(logShare(tick, highest)), tick));
        chart.level("limit", limitY, limit);
        LongStream.iterate(1, tick -> tick <= callers, tick -> tick * 10)
                .forEach(tick -> chart.text(x(logShare(tick, callers)), BOTTOM + 18, "end", Outline.number(tick)));
        return chart.finish("The most that each caller asked for "
                + switch (peaks.limit().kind()) {
                    case RATE -> "within " + peaks.limit().period();
                    case MONTH -> "in a month";
                    case CONCURRENT -> "at once";
                }
                + (peaks.plan().isEmpty() ? "" : " on the plan " + HtmlUtils.htmlEscape(peaks.plan()))
                + ", the busiest first, on logarithmic scales. The line is the limit, " + peaks.limit()
                + ". Callers <span class=\"above\">above it</span>: "
                + Outline.number(above) + " of " + Outline.number(callers) + ". The highest peak: "
                + Outline.number(peaks.callers().lastKey()) + ". " + leeway(peaks)
                + "Callers whom the whole rule refused: " + Outline.number(callersRefused) + ".");
    }

    /** Why those above the line are not just those who were refused. */
    private static String leeway(Peaks peaks) {
        Limit limit = peaks.limit();
        return switch (peaks.algorithm()) {
            case TOKEN_BUCKET ->
                "A token bucket allows a peak above the line: a caller can spend the "
                        + Outline.number(limit.capacity()) + " tokens that they have saved up, and then the "
                        + Outline.number(limit.count()) + " that come back meanwhile. ";
            case FIXED_WINDOW ->
                "A fixed window allows a peak of twice the limit, across the edge between two windows. ";
            case SLIDING_COUNTER ->
                "A sliding counter estimates, so it may allow a peak above the line or refuse one below it. ";
            case LEAKY_BUCKET ->
                "A leaky bucket lets requests wait for their turn, so it may allow a peak above the line or refuse one below it. ";
            case SLIDING_LOG, MONTH, PERMITS -> "";
        };
    }

    /** However small, what is there stays visible. */
    private void bar(String kind, double x, double width, double share, String title) {
        if (share > 0) {
            double top = Math.min(y(share), BOTTOM - 2);
            svg.append(String.format(
                    Locale.ROOT,
                    "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"><title>%s</title></rect>",
                    kind,
                    x,
                    top,
                    Math.max(0.5, width),
                    BOTTOM - top,
                    title));
        }
    }

    private void level(String kind, double y, long value) {
        svg.append(String.format(Locale.ROOT, "<path class=\"%s\" d=\"M%.0f %.1fH%.0f\"/>", kind, LEFT, y, RIGHT));
        text(LEFT - 6, y + 4, "end", Outline.number(value));
    }

    private void text(double x, double y, String anchor, String text) {
        svg.append(String.format(
                Locale.ROOT, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>", x, y, anchor, text));
    }

    private String finish(String caption) {
        return svg + "</svg><figcaption>" + caption + "</figcaption></figure>";
    }

    private static String time(Timeline timeline, int step) {
        return Outline.time(timeline.start().plusMillis(step * timeline.stepMillis()));
    }

    private static double logShare(long part, long whole) {
        return Math.log1p((double) part) / Math.log1p((double) whole);
    }

    private static double x(double share) {
        return LEFT + share * (RIGHT - LEFT);
    }

    private static double y(double share) {
        return BOTTOM - share * (BOTTOM - TOP);
    }
}

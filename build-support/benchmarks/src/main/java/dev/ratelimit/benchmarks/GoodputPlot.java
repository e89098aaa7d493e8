package dev.ratelimit.benchmarks;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;

/** The manual's plot of requests served against requests offered. */
final class GoodputPlot {

    private static final List<String> COLOURS =
            List.of("#4f46e5", "#5c6678", "#b36b00", "#12713f", "#a23fb0", "#c0262d");

    private GoodputPlot() {}

    /** By protection, and then by the load as a multiple of capacity. Each has all requests' figure, and paid ones' share. */
    static String svg(Map<String, SortedMap<Double, double[]>> runs) {
        StringBuilder svg = new StringBuilder(
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 760 300' "
                        + "font-family='sans-serif' font-size='12' fill='#1a2130'>\n<rect width='760' height='300' fill='#fff'/>\n");
        panel(svg, runs, 0, "Served in time, a second", 200);
        panel(svg, runs, 1, "Paid requests served, percent", 100);
        int index = 0;
        for (String name : runs.keySet()) {
            int x = 50 + 115 * index;
            add(
                    svg,
                    "<path d='M%d 284h16' stroke='%s' stroke-width='3'/><text x='%d' y='288'>%s</text>",
                    x,
                    COLOURS.get(index++),
                    x + 22,
                    name);
        }
        return svg.append("</svg>\n").toString();
    }

    private static void panel(
            StringBuilder svg, Map<String, SortedMap<Double, double[]>> runs, int figure, String title, int top) {
        add(svg, "<g transform='translate(%d)'><text x='50' y='22' font-weight='bold'>%s</text>", 375 * figure, title);
        for (int value = 0; value <= top; value += top / 4) {
            double y = y(value, top);
            add(
                    svg,
                    "<path d='M50 %.0fH360' stroke='#e3e6eb'/><text x='42' y='%.0f' text-anchor='end'>%d</text>",
                    y,
                    y + 4,
                    value);
        }
        for (int times : List.of(1, 2, 3, 10)) {
            add(svg, "<text x='%.0f' y='243' text-anchor='middle'>%d</text>", x(times), times);
        }
        add(svg, "<text x='205' y='260' text-anchor='middle'>Offered, in times the capacity</text>");
        int index = 0;
        for (SortedMap<Double, double[]> run : runs.values()) {
            StringBuilder points = new StringBuilder();
            run.forEach((load, figures) ->
                    points.append(String.format(Locale.ROOT, "%.0f,%.0f ", x(load), y(figures[figure], top))));
            add(
                    svg,
                    "<polyline points='%s' fill='none' stroke='%s' stroke-width='%s'/>",
                    points.toString().strip(),
                    COLOURS.get(index),
                    index == 0 ? "4" : "1.5");
            index++;
        }
        add(svg, "</g>");
    }

    private static double x(double load) {
        return 50 + 305 * Math.log(load / 0.7) / Math.log(10 / 0.7);
    }

    private static double y(double value, int top) {
        return 225 - 180 * value / top;
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static void add(StringBuilder svg, String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}

package dev.ratelimit.replay.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.text.Setting;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import org.springframework.core.io.ClassPathResource;
import org.springframework.web.util.HtmlUtils;

/** The report as one page that loads nothing and runs nothing. */
public final class HtmlReport {

    private HtmlReport() {}

    public static String of(Report report) throws IOException {
        String body = Outline.of(report).stream().map(HtmlReport::html).collect(Collectors.joining("\n"));
        return new ClassPathResource("report.html", HtmlReport.class)
                .getContentAsString(UTF_8)
                .replace("<!-- report -->", body);
    }

    private static String html(Block block) {
        if (block instanceof Block.Heading heading) {
            return element("h2", heading.text());
        } else if (block instanceof Block.Paragraph paragraph) {
            return element("p", paragraph.text());
        } else if (block instanceof Block.Items list) {
            return list.items().stream()
                    .map(item -> element("li", item))
                    .collect(Collectors.joining("", "<ul>", "</ul>"));
        } else if (block instanceof Block.Warnings warnings) {
            return warnings.items().stream()
                    .map(item -> "<p class=\"warning\"><strong>Warning:</strong> " + escaped(item) + "</p>")
                    .collect(Collectors.joining());
        } else if (block instanceof Block.Code code) {
            return code.lines().stream().map(HtmlReport::escaped).collect(Collectors.joining("\n", "<pre>", "</pre>"));
        } else if (block instanceof Block.Table table) {
            return table(table);
        } else if (block instanceof Block.Traffic traffic) {
            return Charts.traffic(traffic.timeline());
        }
        Block.PeakRates rates = (Block.PeakRates) block;
        return Charts.peaks(rates.peaks(), rates.callersRefused());
    }

    private static String table(Block.Table table) {
        StringBuilder html = new StringBuilder("<div class=\"wide\"><table>");
        boolean[] figures = new boolean[table.rows().get(0).size()];
        for (int column = 0; column < figures.length; column++) {
            figures[column] = table.isFigure(column);
        }
        String cell = "th";
        for (List<String> row : table.rows()) {
            html.append("<tr>");
            for (int column = 0; column < row.size(); column++) {
                html.append("<%s%s>%s</%1$s>"
                        .formatted(cell, figures[column] ? " class=\"figure\"" : "", escaped(row.get(column))));
            }
            html.append("</tr>");
            cell = "td";
        }
        return html + "</table></div>";
    }

    private static String element(String name, String text) {
        return "<" + name + ">" + escaped(text) + "</" + name + ">";
    }

    private static String escaped(String text) {
        return HtmlUtils.htmlEscape(Setting.oneLine(text), UTF_8.name());
    }
}

package dev.ratelimit.replay.report;

import dev.ratelimit.replay.advice.Peaks;
import dev.ratelimit.replay.run.Timeline;
import java.util.List;

/** A piece of a report, which the terminal and the page each show in their own way. */
sealed interface Block {

    record Heading(String text) implements Block {}

    record Paragraph(String text) implements Block {}

    record Items(List<String> items) implements Block {}

    /** What a reader must know before the figures. */
    record Warnings(List<String> items) implements Block {}

    /** Lines to paste. */
    record Code(List<String> lines) implements Block {}

    /** The first row has the headings. */
    record Table(List<List<String>> rows) implements Block {

        /** Figures are aligned on the right. */
        boolean isFigure(int column) {
            return rows.stream().skip(1).allMatch(row -> row.get(column).matches("[\\d,]+|[<\\d.]+%"));
        }
    }

    /** Only the page shows it. */
    record Traffic(Timeline timeline) implements Block {}

    /** Only the page shows it. */
    record PeakRates(Peaks peaks, long callersRefused) implements Block {}
}

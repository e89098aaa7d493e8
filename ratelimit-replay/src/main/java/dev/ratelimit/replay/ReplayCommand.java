package dev.ratelimit.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.replay.advice.Advice;
import dev.ratelimit.replay.advice.Histories;
import dev.ratelimit.replay.advice.Peaks;
import dev.ratelimit.replay.advice.Suggestion;
import dev.ratelimit.replay.log.AccessLog;
import dev.ratelimit.replay.log.Fields;
import dev.ratelimit.replay.log.Part;
import dev.ratelimit.replay.log.Progress;
import dev.ratelimit.replay.report.HtmlReport;
import dev.ratelimit.replay.report.Report;
import dev.ratelimit.replay.report.TextReport;
import dev.ratelimit.replay.run.Configuration;
import dev.ratelimit.replay.run.Replay;
import dev.ratelimit.replay.run.Result;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code java -jar ratelimit-replay.jar}. */
@Command(
        name = "ratelimit-replay",
        description = "Says what an application's rules would have done with the requests in its access log.",
        sortOptions = false,
        sortSynopsis = false,
        usageHelpWidth = 100,
        exitCodeListHeading = "Exit status:%n",
        exitCodeList = {"0:The log was replayed, whatever was refused.", "2:Bad input."})
public final class ReplayCommand implements Callable<Integer> {

    @Parameters(
            arity = "1..*",
            paramLabel = "LOG",
            description = "Access logs, plain or gzipped, in any order. - is standard input.")
    private List<Path> logs = new ArrayList<>();

    @Option(
            names = "--config",
            required = true,
            paramLabel = "FILE",
            description = "The application's .yml or .properties file.")
    private Path config = Path.of("");

    @Option(
            names = {"--profile", "--profiles"},
            split = ",",
            paramLabel = "NAME",
            description = "The active profiles.")
    private List<String> profiles = new ArrayList<>();

    @Option(names = "--compare", paramLabel = "FILE", description = "Also show what this configuration would change.")
    private @Nullable Path compare;

    @Option(
            names = "--suggest",
            description = "Find the smallest round limits that leave 99%%, 99.9%% and all callers unrefused.")
    private boolean suggest;

    @Option(names = "--html", paramLabel = "FILE", description = "Also write the report as one page, with charts.")
    private @Nullable Path html;

    @Option(names = "--json", description = "Print JSON instead of text.")
    private boolean json;

    @Option(
            names = "--top",
            paramLabel = "N",
            description = "How many refused callers each rule names: a number, or all. 10 by default.")
    private String top = "10";

    @Option(
            names = "--format",
            paramLabel = "LINE",
            description =
                    "The log_format line of NGINX, the LogFormat line of Apache or the pattern of Tomcat, or a file that holds it.")
    private @Nullable String format;

    @Option(
            names = "--field",
            paramLabel = "WHAT=NAME",
            description =
                    "Where the log has something, by a field's name or a column's number: ip=client_ip, header:X-API-Key=11.")
    private List<String> fields = new ArrayList<>();

    @Option(
            names = "--logged-at-end",
            description = "A line's time is when the request ended, as in NGINX. Its duration is taken off.")
    private boolean loggedAtEnd;

    @Option(names = "--show-ids", description = "Show users, API keys and other ids in full.")
    private boolean showIds;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    boolean help;

    private final InputStream in;
    private final PrintWriter out;
    private final Progress progress;

    private ReplayCommand(InputStream in, PrintWriter out, Progress progress) {
        this.in = in;
        this.out = out;
        this.progress = progress;
    }

    @SuppressWarnings("SystemConsoleNull") // JDK 22 to 24 always have a console, which only adds progress to stderr.
    public static void main(String[] arguments) {
        PrintWriter out = new PrintWriter(System.out, true, UTF_8);
        PrintWriter err = new PrintWriter(System.err, true, UTF_8);
        System.exit(run(System.in, out, err, System.console() != null, arguments));
    }

    static int run(InputStream in, PrintWriter out, PrintWriter err, boolean terminal, String... arguments) {
        Progress progress = new Progress(terminal ? err : new PrintWriter(Writer.nullWriter()));
        return new CommandLine(new ReplayCommand(in, out, progress))
                .setOut(out)
                .setErr(err)
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    if (!(failure instanceof InvalidSettingException)) {
                        throw failure;
                    }
                    err.println(failure.getMessage());
                    return CommandLine.ExitCode.USAGE;
                })
                .execute(arguments);
    }

    @Override
    public Integer call() throws IOException {
        checkPage();
        checkProfiles();
        long listed = listed();
        Configuration current = Configuration.load(config, profiles);
        Configuration proposed = compare == null ? null : Configuration.load(compare, profiles);
        List<Part> parts = Stream.concat(Stream.of(current), Stream.ofNullable(proposed))
                .flatMap(Configuration::parts)
                .distinct()
                .toList();
        Report report;
        try (progress;
                AccessLog log = new AccessLog(new Fields(fields, format, parts, loggedAtEnd), progress);
                Histories histories = new Histories(progress)) {
            log.read(logs, in);
            Function<Configuration, Result> replay =
                    other -> new Replay(other, log, listed).run(this::label, (request, charge) -> {});
            Result result = suggest || html != null
                    ? new Replay(current, log, listed).run(this::label, histories::add)
                    : replay.apply(current);
            Advice advice = new Advice(
                    html == null ? List.of() : Peaks.of(histories),
                    suggest ? Suggestion.of(current, histories, replay) : null,
                    histories.bounds());
            report = Report.of(log, profiles, result, proposed == null ? null : replay.apply(proposed), advice);
        }
        if (html != null) {
            write(html, HtmlReport.of(report));
        }
        out.println(json ? report.json() : TextReport.of(report));
        return CommandLine.ExitCode.OK;
    }

    private long listed() {
        if (!top.matches("(?i)all|[1-9]\\d{0,17}")) {
            throw new InvalidSettingException(
                    "--top has the value '" + Setting.printable(top) + "'.", "Give a number from 1, or all.");
        }
        return top.equalsIgnoreCase("all") ? Long.MAX_VALUE : Long.parseLong(top);
    }

    /** Spring takes any name, and would replay the rules of no profile for a mistyped one. */
    private void checkProfiles() {
        profiles.replaceAll(String::strip);
        for (String profile : profiles) {
            if (!Configuration.knows(config, profile, profiles)
                    && (compare == null || !Configuration.knows(compare, profile, profiles))) {
                throw new InvalidSettingException(
                        "The profile '" + Setting.printable(profile) + "' has no settings in "
                                + Setting.oneLine(config.toString()) + ", nor in a file beside it.",
                        "Correct its name, or leave it out.");
            }
        }
    }

    /** With its name forgotten, {@code --html} would take the first log for it. */
    private void checkPage() {
        if (html != null
                && Files.isRegularFile(html)
                && !html.toString().matches("(?i).*\\.html?")
                && html.toFile().length() > 0) {
            throw new InvalidSettingException(
                    "--html would overwrite " + Setting.oneLine(html.toString()) + ".",
                    "Give it a name that ends in .html.");
        }
    }

    private static void write(Path file, String page) {
        try {
            Files.write(file, page.getBytes(UTF_8));
        } catch (IOException e) {
            throw new InvalidSettingException(
                    Setting.oneLine(file.toString()) + " cannot be written.",
                    "Name a file in a directory that exists, and that you can write to.");
        }
    }

    private String label(Key key) {
        return key.values().stream()
                .map(value -> showIds && value.kind() == KeyValue.Kind.ID
                        ? Setting.printable(value.text())
                        : value.toString())
                .collect(Collectors.joining(" + "));
    }
}

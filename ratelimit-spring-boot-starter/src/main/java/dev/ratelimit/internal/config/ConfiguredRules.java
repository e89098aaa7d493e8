package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The rules that annotations and properties make together. */
public final class ConfiguredRules {

    private static final Logger LOG = LoggerFactory.getLogger(ConfiguredRules.class);
    private static final String NO_QUOTA =
            "No plan has a month or fixed-window limit under this rule, and only those are announced.";

    private final Function<Set<String>, List<RuleSpec>> annotations;
    private final RuleCompiler compiler;
    private final boolean expectsRules;
    private volatile RuleSettings settings;
    private volatile Supplier<Stream<Setting>> namedElsewhere = Stream::empty;

    /** {@code annotations} gives the annotation layer of every declared rule, given the ids of the properties' rules. */
    public ConfiguredRules(
            Settings all, Function<Set<String>, List<RuleSpec>> annotations, List<Consumer<Rule>> checks) {
        settings = all.rules();
        this.annotations = annotations;
        compiler = settings.compiler(checks);
        // Overload protection is of use without any rule.
        expectsRules = all.enabled() && !all.overload().enabled();
    }

    /** Has these names count as uses of their rules, which must then exist. They are asked for anew at each refresh. */
    public void alsoUsedBy(Supplier<Stream<Setting>> names) {
        namedElsewhere = names;
    }

    public RuleCompiler compiler() {
        return compiler;
    }

    public RuleSet compile() {
        return compile(settings);
    }

    /** Takes the rules and plans of these settings from now on, unless they fail the checks of a start-up or this one. */
    public RuleSet replace(RuleSettings next, Consumer<RuleSet> check) {
        RuleSet rules = compile(next);
        refuseUnused(rules, next);
        check.accept(rules);
        settings = next;
        return rules;
    }

    private RuleSet compile(RuleSettings from) {
        return compiler.compile(
                from.plans(),
                Stream.concat(declared(from).stream(), from.specs().stream()).toList());
    }

    private List<RuleSpec> declared(RuleSettings beside) {
        return annotations.apply(beside.specs().stream().map(RuleSpec::id).collect(Collectors.toSet()));
    }

    /** A rule that nothing uses is most likely a misspelt override, so the limit it means is not what applies. */
    public void refuseUnused(RuleSet rules, RuleSettings from) {
        List<String> declared = declared(from).stream().map(RuleSpec::name).toList();
        Set<String> used = namedElsewhere.get().map(name -> idOf(name, rules)).collect(Collectors.toSet());
        for (Rule rule : rules.rules()) {
            if (!rule.hasPath()
                    && !rule.programmatic()
                    && !used.contains(rule.id())
                    && !declared.contains(rule.name())) {
                throw new InvalidSettingException(
                        "ratelimit.rules." + rule.name() + " has no path, and no @RateLimited has that name.",
                        "Give it a path, or set programmatic: true if code uses it through RateLimiter."
                                + (declared.isEmpty()
                                        ? ""
                                        : " The annotations are named: " + String.join(", ", declared) + "."));
            }
        }
    }

    private static String idOf(Setting name, RuleSet rules) {
        Rule rule = rules.rule(name.text());
        if (rule == null) {
            throw name.invalid("Define that rule under ratelimit.rules, or use one of: "
                    + rules.rules().stream().map(Rule::name).collect(Collectors.joining(", ")) + ".");
        }
        return rule.id();
    }

    /** Logs the rules, so that one that is missing can be noticed. */
    public void announce(RuleSet rules) {
        likelyMistakes(rules).forEach(LOG::warn);
        if (!rules.rules().isEmpty()) {
            LOG.info(
                    "Rate limit rules: {}",
                    rules.rules().stream()
                            .map(rule -> rule.hasPath()
                                    ? rule.name() + " " + rule.route().paths()
                                    : rule.name())
                            .collect(Collectors.joining(", ")));
        } else if (expectsRules) {
            LOG.warn("No rate limit rules were found under ratelimit.rules or in @RateLimited, so nothing is limited. "
                    + "If a file has some, check its name, its indentation and its encoding.");
        }
    }

    /** A warning for each setting that is legal, but almost surely does not mean what its author thinks. */
    static List<String> likelyMistakes(RuleSet rules) {
        return rules.rules().stream()
                .filter(rule -> rule.buckets().stream().noneMatch(BucketSpec::hasPeriods))
                .flatMap(rule -> rule.spec().get(Field.NOTIFY_AT).stream())
                .flatMap(shares -> shares.items().stream()
                        .map(item -> shares.invalid(item, NO_QUOTA).getMessage()))
                .distinct()
                .toList();
    }
}

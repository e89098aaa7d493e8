package dev.ratelimit.internal.http;

import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.internal.config.RuleCheck;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.route.Patterns;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.util.StringUtils;

/** What can be said about rules and settings only in a web application. */
public final class WebChecks implements RuleCheck, SmartInitializingSingleton {

    private static final Logger LOG = LoggerFactory.getLogger(WebChecks.class);

    private final Settings settings;
    private final Stages stages;
    private final Stack stack;
    private final ApplicationContext context;

    public WebChecks(Settings settings, Stages stages, Stack stack, ApplicationContext context) {
        this.stack = stack;
        this.settings = settings;
        this.stages = stages;
        this.context = context;
    }

    @Override
    public void accept(Rule rule) {
        Patterns.check(rule);
        stages.check(rule);
        rule.spec().get(Field.KEY).ifPresent(key -> rule.key().forEach(part -> checkBean(part, key)));
        checkBeans(rule, Field.WHEN, rule.condition().when());
        checkBeans(rule, Field.UNLESS, rule.condition().unless());
    }

    @Override
    public void afterSingletonsInstantiated() {
        checkBean(settings.client().clients().key(), settings.client().key());
        checkUnique(Stack::clients);
        checkUnique(Stack::writer);
        if (!settings.enabled()) {
            return;
        }
        checkIdsCanBeVerified();
        if (!settings.client().clients().members().isEmpty()
                && settings.client().key().layer() == Setting.Layer.DEFAULT
                && !stages.secured()
                && !stages.resolver()) {
            LOG.warn(
                    "ratelimit.client.members lists ids, but callers are told apart by their principal and Spring Security is not in use. "
                            + "Set ratelimit.client.key, for example to header:X-API-Key, or to principal if your own filter signs users in.");
        }
        stack.prefixes().forEach(this::checkPrefix);
    }

    /** Counting by address would make one customer of an office, and believing every id would limit nobody. */
    private void checkIdsCanBeVerified() {
        // A test slice leaves out the beans that would vouch for an id.
        boolean whole = context.getEnvironment()
                .getProperty(EnableAutoConfiguration.ENABLED_OVERRIDE_PROPERTY, Boolean.class, true);
        if (whole
                && settings.client().unverifiedIds()
                && settings.client().clients().members().isEmpty()
                && !stages.resolver()
                && context.getBeanNamesForType(SubscriptionLookup.class, true, false).length == 0) {
            throw new InvalidSettingException(
                    "Callers choose their own id ("
                            + settings.client().clients().key()
                            + ") and nothing says which ids are real, so each invented one would get a fresh allowance.",
                    "List the ids under ratelimit.client.members, or add a SubscriptionLookup bean. Or set "
                            + "ratelimit.client.unlisted: to client if something else rejects invented ids, or to "
                            + "anonymous to count every id that no operator has given a plan by address.");
        }
    }

    private void checkBeans(Rule rule, Field field, List<Term> terms) {
        rule.spec()
                .get(field)
                .ifPresent(setting -> terms.stream()
                        .flatMap(term -> Stream.ofNullable(term.part()))
                        .forEach(part -> checkBean(part, setting)));
    }

    private void checkBean(KeyPart part, Setting setting) {
        if (part.source() == KeyPart.Source.BEAN
                && !(context.containsBean(part.name()) && context.isTypeMatch(part.name(), stack.keys()))) {
            throw setting.invalid(
                    "There is no " + stack.keys().getSimpleName() + " bean named '" + Setting.printable(part.name())
                            + "'. Define one, or use one of: "
                            + List.of(context.getBeanNamesForType(stack.keys(), true, false)) + ".");
        }
    }

    private void checkUnique(Function<Stack, Class<?>> kind) {
        Class<?> type = kind.apply(stack);
        String[] names = context.getBeanNamesForType(type);
        if (names.length == 0 && settings.enabled() && Stack.has(kind, context)) {
            throw new InvalidSettingException(
                    "A resolver or writer bean is for " + (stack.equals(Stack.SERVLET) ? "WebFlux" : "Servlet")
                            + ", so this application would ignore it.",
                    "Implement " + type.getName() + " instead.");
        }
        if (names.length > 1 && context.getBeanProvider(type).getIfUnique() == null) {
            throw new InvalidSettingException(
                    "There are several " + type.getSimpleName() + " beans: " + List.of(names) + ".",
                    "Keep one, or mark one @Primary.");
        }
    }

    private void checkPrefix(String property) {
        String prefix =
                StringUtils.trimTrailingCharacter(context.getEnvironment().getProperty(property, ""), '/');
        for (RuleSpec spec : settings.rules().specs()) {
            List<String> paths = spec.get(Field.PATH).map(Setting::items).orElse(List.of());
            if (!prefix.isEmpty() && paths.stream().anyMatch(path -> (path + "/").startsWith(prefix + "/"))) {
                String problem = "The path of rule '" + spec.name() + "' begins with " + prefix + ", which is "
                        + property + ". Like @RequestMapping, rules match what comes after that.";
                if (HandlerRoutes.in(context).allOutside(prefix)) {
                    throw new InvalidSettingException(
                            problem, "Remove " + prefix + " from it, or it will limit no controller.");
                }
                LOG.warn(problem);
            }
        }
    }
}

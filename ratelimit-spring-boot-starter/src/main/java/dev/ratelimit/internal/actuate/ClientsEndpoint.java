package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.Strikes;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Entry;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.security.Principal;
import java.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.lang.Nullable;

/** {@code /actuator/ratelimitclients}: single callers. Spring's own {@code Nullable} marks optional fields on Boot 3.5 too. */
@SuppressWarnings("deprecation")
@WebEndpoint(id = EndpointIds.CLIENTS, defaultAccess = Access.READ_ONLY)
final class ClientsEndpoint {

    private static final Pattern NOT_AN_ID = Pattern.compile("""
            (?sx) .*\\*.* | \\s* (?: everyone \\s*
              | h_[\\w-]{6} \\s* | h_[\\w-]{22} [\\s,;].*                      # a handle's start, or several
              | \\d{1,3} (?:\\.(?:\\d{1,3}|[xX]{1,3})){2,} (?:[^\\w@].*)?      # what begins as IPv4
              | \\[? \\p{XDigit}{0,4} (?::\\p{XDigit}{0,4}){2,7} ]? [\\s,;/\\p{Pd}].*) # IPv6 and more
            """);

    // Not a distinguished name, such as CN=ann,O=shop.
    private static final Pattern SEVERAL_IDS = Pattern.compile("(?s)\\s*+[^=,;\\n]++[,;\\n]\\s*+\\S.*");

    private final LivePolicy policies;
    private final LiveEditor editor;
    private final Callers callers;
    private final ClientBuckets buckets;
    private final ClientViews views;
    private final NetworkBans networks;
    private final Networks exempt;
    private final Writes writes;
    private final Clock clock;

    private enum What {
        PLAN,
        BAN
    }

    @SuppressWarnings("TooManyParameters") // Wiring.
    ClientsEndpoint(
            LivePolicy policies,
            LiveEditor editor,
            Callers callers,
            Buckets store,
            Pauses pauses,
            FleetViews fleet,
            Settings.AddressSettings addresses,
            Clock clock) {
        this.policies = policies;
        this.editor = editor;
        this.callers = callers;
        buckets = new ClientBuckets(new Strikes(store), pauses);
        this.clock = clock;
        exempt = addresses.exempt();
        writes = new Writes(editor);
        networks = new NetworkBans(policies, editor);
        views = new ClientViews(policies, callers, buckets, fleet, addresses, clock);
    }

    @ReadOperation
    public WebEndpointResponse<View> read(
            @Nullable String client, @Nullable String ip, @Nullable String account, @Nullable String rule) {
        return Replies.of(() -> {
            if (client == null && ip == null && account == null) {
                return views.overview(rule == null ? null : rule(rule));
            }
            Networks.Block block = account != null ? null : NetworkBans.named(client, ip, callers);
            if (block != null) {
                return networks.read(block, null);
            }
            Target target = Target.of(client, ip, account, callers, views::label);
            return views.withRefusals(target, rules(target, rule));
        });
    }

    @WriteOperation
    @SuppressWarnings("TooManyParameters") // Boot binds a body only to flat parameters.
    public WebEndpointResponse<View> write(
            @Nullable String client,
            @Nullable String ip,
            @Nullable String account,
            @Nullable String plan,
            @Nullable String duration,
            @Nullable String banFor,
            @Nullable String undo,
            @Nullable String preview,
            @Nullable String confirm,
            @Nullable Principal principal) {
        return writes.run(principal, preview, confirm, who -> {
            if (undo != null) {
                Replies.undoStandsAlone(client, ip, account, plan, duration, banFor);
                editor.undo(EditView.toUndo(undo, editor, EndpointIds.CLIENTS), who);
                return new Replies.Undone(undo, Replies.appliesTo(editor));
            }
            if (banFor != null && duration != null) {
                throw new InvalidSettingException("A ban ends after its banFor.", "Leave out for.");
            }
            Networks.Block block = account != null ? null : NetworkBans.named(client, ip, callers);
            if (block == null) {
                Target target = Target.of(client, ip, account, callers, views::label);
                checkNamesOne(account != null ? "account" : "client", account != null ? account : client, target);
                return write(target, plan, duration, banFor, who);
            } else if (banFor == null || plan != null) {
                throw NetworkBans.onlyBans();
            }
            return networks.ban(block, clock.millis() + banMillis(banFor), who);
        });
    }

    @DeleteOperation
    @SuppressWarnings("TooManyParameters") // As for a body.
    public WebEndpointResponse<View> delete(
            @Nullable String client,
            @Nullable String ip,
            @Nullable String account,
            @Nullable String rule,
            @Nullable String what,
            @Nullable String temporary,
            @Nullable String preview,
            @Nullable String confirm,
            @Nullable Principal principal) {
        return writes.run(principal, preview, confirm, who -> {
            if (what != null && rule != null) {
                throw new InvalidSettingException(
                        "Assignments and an operator's bans hold under every rule.", "Give either what or rule.");
            }
            boolean ofPlan = what != null && Replies.field("what", what).choice(What.class) == What.PLAN;
            if (temporary != null && !ofPlan) {
                throw new InvalidSettingException("Only a plan can be temporary here.", "Give what=plan too.");
            }
            Networks.Block block = account != null ? null : NetworkBans.named(client, ip, callers);
            if (block != null) {
                if (ofPlan || rule != null) {
                    throw NetworkBans.onlyBans();
                }
                return networks.lift(block, who);
            }
            Target target = Target.of(client, ip, account, callers, views::label);
            if (what == null) {
                checkNamesOne(account != null ? "account" : "client", account != null ? account : client, target);
                return reset(target, rule, who);
            }
            drop(ofPlan ? Kind.ASSIGNMENT : Kind.BAN, target, Deletion.of(null, temporary), who);
            return views.standing(target).written(editor);
        });
    }

    private View write(
            Target target, @Nullable String plan, @Nullable String duration, @Nullable String banFor, Submission who) {
        if (target.digest().equals(Key.SHARED.digest())) {
            throw new InvalidSettingException("That handle stands for everyone.", "Change the rule instead.");
        }
        String handle = target.digest().handle();
        if (plan != null && banFor == null) {
            String name = policies.rules().plan(Replies.field("plan", plan)).name();
            Entry assignment = new Entry.ClientPlan(new Policy.Assignment(target.label(), name));
            long end = Replies.endMillis(duration, clock);
            editor.edit(Kind.ASSIGNMENT, handle, Edit.Action.SET, layers -> layers.with(assignment.values(), end), who);
        } else if (banFor != null && plan == null) {
            // The ban of an IPv6 address holds for its subnet, of which only some may be exempt.
            if (target.address() != null && !target.label().contains(":") && exempt.contains(target.address())) {
                throw new InvalidSettingException(
                        "The field 'ip' holds an exempt address, which no ban stops.",
                        "Take it off ratelimit.exempt first.");
            }
            Entry ban = new Entry.ClientBan(
                    new Policy.Ban(target.label(), clock.millis() + banMillis(banFor), target.folded()));
            // Stored as lasting, because a ban carries its own end.
            editor.edit(Kind.BAN, handle, Edit.Action.SET, any -> Layers.NONE.with(ban.values(), Layers.FOR_EVER), who);
        } else {
            throw new InvalidSettingException("The body must say what to do.", "Give either plan or banFor.");
        }
        return views.standing(target).written(editor);
    }

    /** Any text could be an id, but one of these would be answered with 200, and would ban, move or reset nobody. */
    private void checkNamesOne(String field, @Nullable String text, Target target) {
        if (text != null
                && Digest.ofHandle(text) == null
                && Target.ofAddress(text, callers).isEmpty()
                && (NOT_AN_ID.matcher(text).matches()
                        || (SEVERAL_IDS.matcher(text).matches() && !views.isKnown(target, rules(target, null))))) {
            throw new InvalidSettingException(
                    "The field '" + field + "' holds a masked id, a pattern, a range or a list.",
                    "Give one whole id, handle or address, or a block such as 203.0.113.0/24. If it really is an id, "
                            + "name it by its handle, " + target.digest().handle() + ".");
        }
    }

    private View reset(Target target, @Nullable String rule, Submission who) {
        if (who.isPreviewed()) {
            throw new InvalidSettingException("A reset has no preview.", "Leave out preview and confirm.");
        }
        List<Rule> rules = rules(target, rule);
        Call call = new Call(callers, policies.get(), target);
        // Helping one client must not wipe their organisation's month.
        boolean ownOnly = rule == null && !target.isAccount() && call.caller().account() != null;
        buckets.reset(
                call,
                rules.stream()
                        .filter(each -> !(ownOnly && each.key().equals(List.of(KeyPart.ACCOUNT))))
                        .toList());
        if (rule == null) {
            drop(Kind.BAN, target, Deletion.of(null, null), who);
        }
        editor.noteReset(
                target.digest(),
                target.label(),
                rule == null ? "every rule" : rules.get(0).name(),
                who.principal());
        return views.detail(target, rules).written(editor);
    }

    private void drop(Kind kind, Target target, Deletion deletion, Submission who) {
        editor.edit(kind, target.digest().handle(), deletion.action(), deletion.from(Stream.empty()), who);
    }

    private List<Rule> rules(Target target, @Nullable String name) {
        RuleSet rules = policies.get().rules();
        if (name == null) {
            return rules.rules().stream().filter(target::isCountedBy).toList();
        }
        Rule rule = rule(name);
        if (!target.isCountedBy(rule) && !rule.reads(KeyPart.Source.GLOBAL)) {
            throw new InvalidSettingException(
                    "Rule '" + rule.name() + "' counts by " + rule.key() + ".",
                    "Name an address with ip, and a composite key by its handle.");
        }
        return List.of(rule);
    }

    private Rule rule(String name) {
        return Optional.ofNullable(policies.get().rules().rule(name))
                .orElseThrow(() -> new Replies.NotFound("rule", name));
    }

    private static long banMillis(String text) {
        Setting setting = Replies.field("banFor", text);
        long millis = setting.millis(Periods.LONGEST);
        if (millis == 0) {
            throw setting.invalid("Give a time above zero. To lift a ban, DELETE with what=ban.");
        }
        return millis;
    }
}

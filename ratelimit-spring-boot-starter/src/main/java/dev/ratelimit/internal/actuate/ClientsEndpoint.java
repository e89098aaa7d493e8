package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.lang.Nullable;

/**
 * {@code /actuator/ratelimitclients}: single callers, and blocks of addresses. Spring's own {@code Nullable} marks
 * optional parameters on Boot 3.5 too.
 */
@SuppressWarnings("deprecation")
@WebEndpoint(id = Api.CLIENTS, defaultAccess = Access.READ_ONLY)
record ClientsEndpoint(LivePolicy policies, LiveEditor editor, Callers callers, ClientViews views) {

    private static final Pattern NOT_AN_ID = Pattern.compile("""
            (?sx) .*\\*.* | \\s* (?: everyone \\s*
              | h_[\\w-]{6} \\s* | h_[\\w-]{22} [\\s,;].*                      # a handle's start, or several
              | \\d{1,3} (?:\\.(?:\\d{1,3}|[xX]{1,3})){2,} (?:[^\\w@].*)?      # what begins as IPv4
              | \\[? \\p{XDigit}{0,4} (?::\\p{XDigit}{0,4}){2,7} ]? [\\s,;/\\p{Pd}].*) # IPv6 and more
            """);

    // Not a distinguished name, such as CN=ann,O=shop.
    private static final Pattern SEVERAL_IDS = Pattern.compile("(?s)\\s*+[^=,;\\n]++[,;\\n]\\s*+\\S.*");

    private enum What {
        PLAN,
        BAN
    }

    @ReadOperation
    public WebEndpointResponse<View> read(
            @Nullable String client, @Nullable String ip, @Nullable String account, @Nullable String rule) {
        if (client == null && ip == null && account == null) {
            return new WebEndpointResponse<>(views.overview(rule == null ? null : rule(rule)));
        }
        Networks.Block block = block(client, ip, account);
        if (block != null) {
            return new WebEndpointResponse<>(view(block));
        }
        Target target = Target.of(client, ip, account, callers, views::label);
        View view = views.withRefusals(target, rules(target, rule));
        return view.containsKey("error")
                ? new WebEndpointResponse<>(view, WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE)
                : new WebEndpointResponse<>(view);
    }

    @WriteOperation
    public View write(Write write) {
        write.takes(List.of("client", "ip", "account", "plan", "for", "banFor", "undo"));
        if (write.has("undo")) {
            return write.undo(Api.CLIENTS);
        } else if (write.has("banFor") && write.has("for")) {
            throw new InvalidSettingException("A ban ends after its banFor.", "Leave out for.");
        }
        boolean bans = write.has("banFor") && !write.has("plan");
        Networks.Block block = block(write, bans);
        if (block != null) {
            long until = banEnd(write);
            write.set(Kind.NETWORK_BAN, block.toString(), any -> Layers.NONE.with(Map.of("until", "" + until), until));
            return write.reply(view(block));
        }
        Target target = oneTarget(write);
        if (target.digest().equals(Key.SHARED.digest())) {
            throw new InvalidSettingException("That handle stands for everyone.", "Change the rule instead.");
        } else if (write.has("plan") == write.has("banFor")) {
            throw new InvalidSettingException("The body must say what to do.", "Give either plan or banFor.");
        } else if (bans) {
            ban(target, write);
        } else {
            String plan =
                    policies.rules().plan(write.setting("plan").orElseThrow()).name();
            long end = write.endMillis();
            write.set(
                    Kind.ASSIGNMENT,
                    target.digest().handle(),
                    layers -> layers.with(Map.of("label", target.label(), "plan", plan), end));
        }
        return write.reply(views.standing(target));
    }

    @DeleteOperation
    public View delete(Write write) {
        write.takes(List.of("client", "ip", "account", "rule", "what", "temporary"));
        if (write.has("what") && write.has("rule")) {
            throw new InvalidSettingException(
                    "Assignments and an operator's bans hold under every rule.", "Give either what or rule.");
        }
        boolean ofPlan = write.setting("what")
                .filter(what -> what.choice(What.class) == What.PLAN)
                .isPresent();
        if (write.has("temporary") && !ofPlan) {
            throw new InvalidSettingException("Only a plan can be temporary here.", "Give what=plan too.");
        }
        Networks.Block block = block(write, !ofPlan && !write.has("rule"));
        if (block != null) {
            write.drop(Kind.NETWORK_BAN, block.toString(), any -> Layers.NONE);
            return write.reply(view(block));
        } else if (!write.has("what")) {
            return reset(oneTarget(write), write);
        }
        Target target = target(write);
        write.drop(ofPlan ? Kind.ASSIGNMENT : Kind.BAN, target.digest().handle(), write.dropping(List.of()));
        return write.reply(views.standing(target));
    }

    private void ban(Target target, Write write) {
        // The ban of an IPv6 address holds for its subnet, of which only some may be exempt.
        if (target.address() != null
                && !target.label().contains(":")
                && views.addresses().exempt().contains(target.address())) {
            throw new InvalidSettingException(
                    "The field 'ip' holds an exempt address, which no ban stops.",
                    "Take it off ratelimit.exempt first.");
        }
        Map<String, String> ban = new HashMap<>(Map.of("label", target.label(), "until", "" + banEnd(write)));
        Optional.ofNullable(target.folded()).ifPresent(folded -> ban.put("folded", folded.handle()));
        // Stored as lasting, because a ban carries its own end.
        write.set(Kind.BAN, target.digest().handle(), any -> Layers.of(ban));
    }

    private static long banEnd(Write write) {
        return write.endMillis("banFor", "Give a time above zero. To lift a ban, DELETE with what=ban.");
    }

    private View reset(Target target, Write write) {
        if (write.isPreviewed()) {
            throw new InvalidSettingException("A reset has no preview.", "Leave out preview and confirm.");
        }
        String rule = write.get("rule");
        List<Rule> rules = rules(target, rule);
        Call call = new Call(callers, policies.get(), target);
        // Helping one client must not wipe their organisation's month.
        boolean ownOnly = rule == null && !target.isAccount() && call.caller().account() != null;
        List<Rule> refilled = rules.stream()
                .filter(each -> !(ownOnly && each.key().equals(Target.BY_ACCOUNT)))
                .toList();
        views.buckets().reset(call, refilled);
        if (rule == null) {
            write.drop(Kind.BAN, target.digest().handle(), any -> Layers.NONE);
        }
        String under = rule == null ? "every rule" : rules.get(0).name();
        editor.noteReset(
                target.digest(), target.label(), under, write.submission().principal());
        return write.reply(views.detail(target, rules));
    }

    private Target target(Write write) {
        return Target.of(write.get("client"), write.get("ip"), write.get("account"), callers, views::label);
    }

    /**
     * Any text could be an id, but a pattern or a list would be answered with 200, and would ban, move or reset nobody.
     */
    private Target oneTarget(Write write) {
        Target target = target(write);
        String field = write.has("account") ? "account" : "client";
        String text = write.get(field);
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
        return target;
    }

    @Nullable
    private Networks.Block block(Write write, boolean aboutABan) {
        Networks.Block block = block(write.get("client"), write.get("ip"), write.get("account"));
        if (block != null && !aboutABan) {
            throw new InvalidSettingException(
                    "The field 'ip' holds a block of addresses, which can only be banned.",
                    "Give one IPv4 or IPv6 address.");
        }
        return block;
    }

    /** The block that a request names; null if it names one caller, as an IPv6 caller's own subnet does. */
    @Nullable
    private Networks.Block block(@Nullable String client, @Nullable String ip, @Nullable String account) {
        return client != null
                        || account != null
                        || ip == null
                        || !ip.contains("/")
                        || Target.ofAddress(ip, callers).isPresent()
                ? null
                : Networks.Block.parse(ip.strip());
    }

    /** Only a ban of this very block shows. */
    private View view(Networks.Block block) {
        Long until = policies.get().networkBans().all().get(block);
        return View.of("ip", block.toString()).with("bannedUntil", until == null ? null : Api.time(until));
    }

    private List<Rule> rules(Target target, @Nullable String name) {
        if (name == null) {
            return policies.get().rules().rules().stream()
                    .filter(target::isCountedBy)
                    .toList();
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
        return Optional.ofNullable(policies.get().rules().rule(name)).orElseThrow(() -> Api.notFound("rule", name, ""));
    }
}

package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Entry;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Operators' bans of CIDR blocks. */
record NetworkBans(LivePolicy policies, LiveEditor editor) {

    /** {@code bannedUntil} is null unless this very block is banned. */
    record BlockView(
            String ip,
            @Nullable String bannedUntil,
            @Nullable String appliesTo) implements View {}

    /** The block that a request names; null if it names one caller, as an IPv6 caller's own subnet does. */
    static Networks.@Nullable Block named(@Nullable String client, @Nullable String ip, Callers callers) {
        return client != null
                        || ip == null
                        || !ip.contains("/")
                        || Target.ofAddress(ip, callers).isPresent()
                ? null
                : Networks.Block.parse(ip.strip());
    }

    static InvalidSettingException onlyBans() {
        return new InvalidSettingException(
                "The field 'ip' holds a block of addresses, which can only be banned.",
                "Give one IPv4 or IPv6 address.");
    }

    BlockView read(Networks.Block block, @Nullable String appliesTo) {
        Long until = policies.get().networkBans().all().get(block);
        return new BlockView(
                block.toString(),
                until == null ? null : Instant.ofEpochMilli(until).toString(),
                appliesTo);
    }

    BlockView ban(Networks.Block block, long untilMillis, Submission submission) {
        Layers ban = Layers.NONE.with(new Entry.NetworkBan(block, untilMillis).values(), untilMillis);
        editor.edit(Kind.NETWORK_BAN, block.toString(), Edit.Action.SET, any -> ban, submission);
        return read(block, Replies.appliesTo(editor));
    }

    BlockView lift(Networks.Block block, Submission submission) {
        editor.edit(Kind.NETWORK_BAN, block.toString(), Edit.Action.CLEAR, any -> Layers.NONE, submission);
        return read(block, Replies.appliesTo(editor));
    }
}

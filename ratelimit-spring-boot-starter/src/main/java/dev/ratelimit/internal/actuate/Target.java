package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.fleet.Refusal;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The caller that an operator means: by id, by address, by account, or by the handle of any key.
 *
 * @param named has no values if named by a handle or as an account, so the lookup cannot be asked about it
 * @param id null unless named by id
 * @param address null unless named by address
 * @param label the masked key
 */
record Target(Key named, @Nullable String id, @Nullable Address address, String label) implements CallSource {

    static final List<KeyPart> BY_ACCOUNT = List.of(KeyPart.ACCOUNT);
    private static final Pattern NEARLY_A_HANDLE = Pattern.compile("\\s*h_[\\w-]{18,26}\\s*");
    // Address.parse passes over what follows a bracket or a port, which here may be a block's size or another address.
    private static final Pattern ONE_HOST = Pattern.compile("\\s*+(?:\\[[^\\]]*+](?::\\d++)?|[^\\]/,\\s]*+)\\s*+");

    static Target of(
            @Nullable String client,
            @Nullable String ip,
            @Nullable String account,
            Callers callers,
            Function<Digest, String> labels) {
        if (account != null) {
            if (client != null || ip != null || account.isBlank()) {
                throw new InvalidSettingException(
                        "The field 'account' is empty, or does not stand alone.",
                        "Give one of client, ip and account.");
            }
            Digest handled = Digest.ofHandle(account);
            return handled == null
                    ? ofAccount(Key.of(KeyValue.account(account)))
                    : ofHandle(
                            handled,
                            labels.apply(handled).replaceFirst("^\\*+$", KeyValue.ACCOUNT_LABEL + "$0"),
                            callers);
        }
        if (client != null && ip == null) {
            if (client.isBlank()) {
                throw new InvalidSettingException("The field 'client' is empty.", "Give a client's id or handle.");
            }
            Digest handled = Digest.ofHandle(client);
            return handled != null ? ofHandle(handled, labels.apply(handled), callers) : ofId(client, callers);
        }
        if (client != null || ip == null) {
            throw new InvalidSettingException(
                    "The request names no client, or two.", "Give either client or ip, or an account.");
        }
        return ofAddress(ip, callers)
                .orElseThrow(
                        () -> Api.field("ip", ip).invalid("Give one IPv4 or IPv6 address, or to ban it a CIDR block."));
    }

    private static Target ofAccount(Key account) {
        return new Target(new Key(account.digest(), List.of()), null, null, account.toString());
    }

    /** A slip here would be answered with 200, and would ban or move nobody. */
    private static Target ofId(String id, Callers callers) {
        Key key = Objects.requireNonNull(callers.idKey(id));
        String otherwise =
                " If it really is an id, name it by its handle, " + key.digest().handle() + ".";
        if (!callers.options().key().isAddress() && ofAddress(id, callers).isPresent()) {
            throw new InvalidSettingException(
                    "The field 'client' holds an address.", "Name an address with ip." + otherwise);
        }
        String stripped = id.strip();
        if (stripped.contains("/")
                && Networks.Block.parse(stripped) != null
                && ofAddress(id, callers).isEmpty()) {
            throw new InvalidSettingException(
                    "The field 'client' holds a block of addresses.", "Name a block with ip." + otherwise);
        }
        if (NEARLY_A_HANDLE.matcher(id).matches()) {
            throw new InvalidSettingException(
                    "The field 'client' is not quite a handle.", "Copy all 24 characters and no more." + otherwise);
        }
        return new Target(key, id, null, key.toString());
    }

    /** The handle of an address stands for an anonymous caller, who may be on another plan than a client. */
    static Target ofHandle(Digest digest, String label, Callers callers) {
        return ofAddress(label, callers)
                .filter(address -> address.digest().equals(digest))
                .orElse(new Target(new Key(digest, List.of()), null, null, label));
    }

    static Optional<Target> ofAddress(String text, Callers callers) {
        // An IPv6 caller is listed as its subnet, and may be pasted back as that.
        String subnet = "/" + callers.options().ipv6Prefix();
        boolean listed = text.contains(":") && text.endsWith(subnet);
        return Optional.of(listed ? text.substring(0, text.length() - subnet.length()) : text)
                .filter(ONE_HOST.asMatchPredicate())
                .map(Address::parse)
                .map(address -> {
                    Key key = Key.of(address.counted(callers.options().ipv6Prefix()));
                    return new Target(key, null, address, key.toString());
                });
    }

    Digest digest() {
        return named.digest();
    }

    boolean isAccount() {
        return label.startsWith(KeyValue.ACCOUNT_LABEL) && !label.contains(" + ");
    }

    /** Whether it can be a client's id, and not an address, an account or a key of several parts. */
    boolean isId() {
        return label.endsWith("*") && !label.contains(" ");
    }

    /** What a {@code param:} key makes of the id, if that is something else. */
    @Nullable
    Digest folded() {
        return id == null || KeyPart.fold(id).equals(id)
                ? null
                : Key.of(KeyValue.id(KeyPart.fold(id))).digest();
    }

    /** Whether the rule can have a bucket that is this caller's own. */
    boolean isCountedBy(Rule rule) {
        boolean byHandle = id == null && address == null;
        if (rule.reads(KeyPart.Source.GLOBAL)) {
            return named.isShared();
        } else if (isAccount()) {
            return rule.key().equals(BY_ACCOUNT);
        }
        return byHandle
                || (rule.key().size() == 1
                        && (address != null || !rule.key().get(0).isAddress()));
    }

    @Override
    public Credentials credentials() {
        return new Credentials(address != null ? null : named, List.of(), true, isAccount() ? named : null);
    }

    @Override
    public @Nullable String read(KeyPart part, Rule rule) {
        return id;
    }

    /** A handle is the whole key already, though a client's leads on to their account. */
    @Override
    public Key key(Rule rule, Supplier<Key> ofParts) {
        boolean byHandle = id == null
                && address == null
                && !rule.reads(KeyPart.Source.GLOBAL)
                && !rule.key().equals(BY_ACCOUNT);
        return byHandle ? named : ofParts.get();
    }

    /** What their last refused call said of them. A ban can refuse one before anything has been read from it. */
    Refusal.@Nullable Sender lastSeenIn(List<Refusal> refusals) {
        return refusals.stream()
                .filter(it ->
                        !(it.cause().plan() + it.sender().plans() + it.sender().account()).isEmpty())
                .map(Refusal::sender)
                .filter(sender -> digest().handle().equals(isAccount() ? sender.account() : sender.id()))
                .findFirst()
                .orElse(null);
    }

    /** With what a refused call revealed, which an operator cannot type: the plan and the account that it offered. */
    CallSource as(Refusal.@Nullable Sender last) {
        return last == null
                ? this
                : new Recalled(this, credentials(credentials().id(), last, true), address, null);
    }

    /** The refused call itself, to be made again. */
    CallSource asRefused(Digest counted, Refusal.Sender sender, Callers callers) {
        Address from = ofAddress(sender.address(), callers).map(Target::address).orElse(null);
        return new Recalled(
                this, credentials(keyOf(sender.id()), sender, sender.vouched()), from, new Key(counted, List.of()));
    }

    private static Credentials credentials(@Nullable Key id, Refusal.Sender sender, boolean vouched) {
        List<String> plans =
                sender.plans().isEmpty() ? List.of() : List.of(sender.plans().split(","));
        return new Credentials(id, plans, vouched, keyOf(sender.account()));
    }

    private static @Nullable Key keyOf(String handle) {
        Digest digest = Digest.ofHandle(handle);
        return digest == null ? null : new Key(digest, List.of());
    }

    private record Recalled(
            Target target,
            Credentials credentials,
            @Nullable Address address,
            @Nullable Key counted) implements CallSource {

        @Override
        public @Nullable String read(KeyPart part, Rule rule) {
            return target.id;
        }

        /** Whom a caller counts as can have changed since, as when their id has been put on a list. */
        @Override
        public Key key(Rule rule, Supplier<Key> ofParts) {
            if (counted == null) {
                return target.key(rule, ofParts);
            }
            return rule.key().equals(List.of(KeyPart.CLIENT)) || rule.key().equals(BY_ACCOUNT)
                    ? ofParts.get()
                    : counted;
        }
    }
}

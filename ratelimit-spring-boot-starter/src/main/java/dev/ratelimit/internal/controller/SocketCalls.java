package dev.ratelimit.internal.controller;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import java.lang.reflect.Method;
import java.security.Principal;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Works out the callers of messages on a WebSocket, which have a session and perhaps a user, but no HTTP request. */
record SocketCalls(Callers callers, Identity identity, Supplier<Policy> policies) {

    CurrentRequest of(@Nullable Principal user, String session) {
        String name = user != null ? user.getName() : identity.name();
        return new Message(new Call(callers, policies.get(), new Sender(name, session)));
    }

    private record Message(Call call) implements CurrentRequest {
        @Override
        public boolean exempt() {
            return false;
        }

        @Override
        public @Nullable Admission admissionOfHandler(Method method, Class<?> targetClass) {
            return null;
        }
    }

    private final class Sender implements CallSource {

        private final @Nullable String user;
        private final String session;

        Sender(@Nullable String user, String session) {
            this.user = user;
            this.session = session;
        }

        @Override
        public Credentials credentials() {
            return callers.credentials(read(callers.options().key()), identity);
        }

        @Override
        public @Nullable Address address() {
            return null;
        }

        @Override
        public @Nullable String read(KeyPart part, Rule rule) {
            return read(part);
        }

        /** Nothing is known of the handshake's request. */
        @Override
        public @Nullable List<String> values(Term term) {
            return term.kind().isOfRequest() ? null : identity.values(term);
        }

        /** The sender stands in for each part that would count by address, or one sender could silence the rest. */
        @Override
        public Key key(Rule rule, Supplier<Key> ofParts) {
            Key key = ofParts.get();
            if (rule.reads(KeyPart.Source.GLOBAL) || !key.values().contains(KeyValue.SHARED)) {
                return key;
            }
            KeyValue sender = KeyValue.id(user != null ? user : session);
            return Key.of(key.values().stream()
                            .map(value -> value.equals(KeyValue.SHARED) ? sender : value)
                            .toList())
                    .reservedFor(user != null ? "user" : "session");
        }

        private @Nullable String read(KeyPart part) {
            return part.source() == KeyPart.Source.PRINCIPAL ? user : identity.read(part);
        }
    }
}

package dev.ratelimit.internal.security;

import dev.ratelimit.internal.caller.Claims;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.support.SparseLog;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.access.hierarchicalroles.NullRoleHierarchy;
import org.springframework.security.access.hierarchicalroles.RoleHierarchy;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.GrantedAuthority;
import org.springframework.security.core.authority.AuthorityUtils;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.util.ObjectUtils;
import org.springframework.util.function.SingletonSupplier;

/** Reads Spring Security's context. */
public final class SecurityIdentity implements Identity {

    private static final SparseLog LOG = new SparseLog(SecurityIdentity.class);

    private final AuthenticationTrustResolver trust = new AuthenticationTrustResolverImpl();
    private final BeanFactory beans;
    // Null for a user who belongs to no thread.
    private final @Nullable Supplier<SecurityContextHolderStrategy> contexts;
    private final Supplier<@Nullable Authentication> otherwise;

    public SecurityIdentity(BeanFactory beans) {
        this(
                beans,
                SingletonSupplier.of(() -> beans.getBeanProvider(SecurityContextHolderStrategy.class)
                        .getIfUnique(SecurityContextHolder::getContextHolderStrategy)),
                () -> null);
    }

    private SecurityIdentity(
            BeanFactory beans,
            @Nullable Supplier<SecurityContextHolderStrategy> contexts,
            Supplier<@Nullable Authentication> otherwise) {
        this.beans = beans;
        this.contexts = contexts;
        this.otherwise = otherwise;
    }

    @Override
    public Identity of(Principal user) {
        return user instanceof Authentication authentication
                ? new SecurityIdentity(beans, null, () -> authentication)
                : Identity.super.of(user);
    }

    @Override
    public Identity pinned() {
        if (contexts == null) {
            return this;
        }
        // Deferred, because loading it may read the session, which no rule may need.
        Supplier<SecurityContext> context = contexts.get().getDeferredContext();
        return new SecurityIdentity(beans, contexts, () -> context.get().getAuthentication());
    }

    @Override
    public Identity or(Supplier<@Nullable Principal> fallback) {
        return user() != null ? this : Identity.super.or(fallback);
    }

    /** Spring Security names a principal of any other type by its {@code toString}, which may differ at every call. */
    @Override
    public @Nullable String name() {
        Authentication user = user();
        if (user == null) {
            return null;
        }
        String name = user.getName();
        Object principal = user.getPrincipal();
        if (principal instanceof Map<?, ?>
                ? !principal.toString().equals(name)
                : principal instanceof String
                        || !ObjectUtils.identityToString(principal).equals(name)) {
            return name;
        }
        List<String> subject = claim("sub");
        if (subject.isEmpty()) {
            LOG.once(
                    "name",
                    "The signed-in user has no name and no claim 'sub', so they count by address. Make the "
                            + "authentication's principal their id, a UserDetails or a java.security.Principal.");
        }
        return subject.isEmpty() ? null : subject.get(0);
    }

    @Override
    public List<String> claim(String name) {
        Authentication user = user();
        return user == null
                ? List.of()
                : Claims.find(name, user.getPrincipal(), user, user.getDetails(), user.getCredentials());
    }

    /** A role that includes this one in the application's hierarchy counts too. */
    @Override
    public boolean hasRole(String role) {
        Authentication user = user();
        if (user == null) {
            return false;
        }
        Set<String> held = AuthorityUtils.authorityListToSet(beans.getBeanProvider(RoleHierarchy.class)
                .getIfUnique(NullRoleHierarchy::new)
                .getReachableGrantedAuthorities(user.getAuthorities()));
        return held.contains(role) || held.contains("ROLE_" + role);
    }

    @Override
    public List<String> authorities() {
        Authentication user = user();
        return user == null
                ? List.of()
                : user.getAuthorities().stream()
                        .map(GrantedAuthority::getAuthority)
                        .filter(Objects::nonNull)
                        .toList();
    }

    private @Nullable Authentication user() {
        Authentication own =
                contexts == null ? null : contexts.get().getContext().getAuthentication();
        Authentication authentication = own != null ? own : otherwise.get();
        return trust.isAuthenticated(authentication) ? authentication : null;
    }
}

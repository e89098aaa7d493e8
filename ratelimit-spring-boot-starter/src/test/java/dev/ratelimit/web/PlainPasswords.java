package dev.ratelimit.web;

import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.security.crypto.password.PasswordEncoder;

/** Compares passwords as they are, which is quick, and counts the comparisons. */
final class PlainPasswords implements PasswordEncoder {

    private final AtomicInteger checks = new AtomicInteger();

    @Override
    public String encode(CharSequence password) {
        return password.toString();
    }

    @Override
    public boolean matches(CharSequence given, String stored) {
        checks.incrementAndGet();
        return stored.contentEquals(given);
    }

    int checks() {
        return checks.get();
    }
}

package dev.ratelimit.sample;

import dev.ratelimit.RateLimiter;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Outside {@code /api}, so that a customer whose quota is spent can still upgrade. */
@RestController
class AccountController {

    private final Accounts accounts;
    private final RateLimiter limiter;

    record NewUser(String apiKey) {}

    AccountController(Accounts accounts, RateLimiter limiter) {
        this.accounts = accounts;
        this.limiter = limiter;
    }

    @PostMapping("/account")
    @ResponseStatus(HttpStatus.CREATED)
    NewUser signUp() {
        return new NewUser(accounts.addUser(accounts.create("trial")));
    }

    /** Adds a colleague to the caller's organisation. */
    @PostMapping("/account/users")
    @ResponseStatus(HttpStatus.CREATED)
    NewUser invite(@RequestHeader("X-API-Key") String apiKey) {
        return new NewUser(accounts.addUser(accountOf(apiKey)));
    }

    /** A real shop would take a payment first. */
    @PostMapping("/account/upgrade")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void upgrade(@RequestHeader("X-API-Key") String apiKey) {
        String account = accountOf(apiKey);
        accounts.changePlan(account, "pro");
        limiter.refreshAccount(account);
    }

    private String accountOf(String apiKey) {
        return accounts.find(apiKey)
                .orElseThrow(() -> new ResponseStatusException(HttpStatus.NOT_FOUND, "No account has this API key."))
                .id();
    }
}

package dev.ratelimit.sample;

import dev.ratelimit.annotation.RateLimited;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** A JSON login with one demo account. The path rule {@code login-address} limits each address as well. */
@RestController
class LoginController {

    record Login(String username, String password) {}

    @PostMapping("/login")
    @RateLimited(value = "login-account", key = "#login.username.trim().toLowerCase()")
    ResponseEntity<Void> login(@RequestBody Login login) {
        boolean right = login.equals(new Login("demo", "demo-password"));
        return ResponseEntity.status(right ? HttpStatus.NO_CONTENT : HttpStatus.UNAUTHORIZED)
                .build();
    }
}

package dev.ratelimit.sample;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.util.Optional;
import java.util.UUID;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** The organisations that buy from the shop, and their users. Only a digest of each API key is stored. */
@Repository
class Accounts {

    private final JdbcClient database;

    record Account(String id, String plan, Instant signedUp) {}

    Accounts(JdbcClient database) {
        this.database = database;
    }

    /** Returns the new organisation's id. */
    String create(String plan) {
        String id = UUID.randomUUID().toString();
        database.sql("insert into organisation (id, plan) values (?, ?)")
                .params(id, plan)
                .update();
        return id;
    }

    /** Returns the new user's API key. */
    String addUser(String accountId) {
        String apiKey = UUID.randomUUID().toString();
        database.sql("insert into api_user (key_digest, organisation_id) values (?, ?)")
                .params(digest(apiKey), accountId)
                .update();
        return apiKey;
    }

    Optional<Account> find(String apiKey) {
        return database.sql(
                        "select id, plan, signed_up from organisation join api_user on id = organisation_id where key_digest = ?")
                .param(digest(apiKey))
                .query(Account.class)
                .optional();
    }

    boolean exists(String accountId) {
        return database.sql("select id from organisation where id = ?")
                .param(accountId)
                .query(String.class)
                .optional()
                .isPresent();
    }

    void changePlan(String accountId, String plan) {
        database.sql("update organisation set plan = ? where id = ?")
                .params(plan, accountId)
                .update();
    }

    private static byte[] digest(String apiKey) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(apiKey.getBytes(UTF_8));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JVM has SHA-256", e);
        }
    }
}

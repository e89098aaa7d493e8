package com.example.library;

import dev.ratelimit.annotation.RateLimited;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Component
class Reminders {

    private final AtomicInteger runs = new AtomicInteger();
    private final Mailer mailer;

    @Service
    static class Mailer {
        private final AtomicInteger sent = new AtomicInteger();

        @Transactional
        @RateLimited(value = "mail", limit = "2/h", key = "global")
        public void send() {
            sent.incrementAndGet();
        }

        public int sent() {
            return sent.get();
        }
    }

    Reminders(Mailer mailer) {
        this.mailer = mailer;
    }

    @Scheduled(fixedDelay = 300)
    void remind() {
        runs.incrementAndGet();
        mailer.send();
    }

    int runs() {
        return runs.get();
    }
}

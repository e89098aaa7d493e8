package dev.ratelimit.app;

import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** Answers every path that nothing else does. */
@RestController
public class Echo {

    @RequestMapping("/**")
    String anything() {
        return "ok";
    }
}

package dev.ratelimit.internal.aspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.stereotype.Controller;

class BadAnnotationsTest {

    static class Private {
        @RateLimited
        private void call() {}
    }

    static class Static {
        @RateLimited
        public static void call() {}
    }

    static class Final {
        @RateLimited
        public final void call() {}
    }

    static final class FinalClass {
        @RateLimited
        public void call() {}
    }

    @RateLimited
    static class FinalUnderClass {
        public final void call() {}
    }

    @Controller
    @RateLimited
    static class FinalMessageMapping {
        @MessageMapping("/chat")
        public final void call() {}
    }

    static class BadLimit {
        @RateLimited(limit = "5/mnth")
        public void call() {}
    }

    static class Placeholder {
        @RateLimited(limit = "${limit:5/min}")
        public void call() {}
    }

    static class BadKey {
        @RateLimited(key = "id")
        public void call(String id) {}
    }

    static class NoParameter {
        @RateLimited(key = "#acount.trim()")
        public void call(String account) {}
    }

    static class BadSpel {
        @RateLimited(key = "#id.")
        public void call(String id) {}
    }

    static class NegativeCost {
        @RateLimited(cost = "-1")
        public void call() {}
    }

    static class NoCostParameter {
        @RateLimited(cost = "#p1")
        public void call(int size) {}
    }

    static class BadName {
        @RateLimited("5/min")
        public void call() {}
    }

    static class NoRule {
        @RateLimited("serch")
        public void call() {}
    }

    static class Overloads {
        @RateLimited
        public void call() {}

        @RateLimited
        public void call(int times) {}
    }

    static class OtherLimit {
        @RateLimited(value = "x", limit = "1/h")
        public void call() {}

        @RateLimited(value = "x", limit = "2/h")
        public void other() {}
    }

    static class OtherKey {
        @RateLimited(value = "x", limit = "1/h", key = "ip")
        public void call() {}

        @RateLimited(value = "x", key = "global")
        public void other() {}
    }

    static class BorrowedKey {
        @RateLimited("x")
        public void call(String name) {}

        @RateLimited(value = "x", limit = "1/h", key = "#id")
        public void other(String id) {}
    }

    static class Costly {
        @RateLimited(value = "x", limit = "60/min", cost = "#size")
        public void call(int size) {}
    }

    static class Fine {
        @RateLimited(value = "x", limit = "60/min", key = "#id")
        public void call(String id) {}

        @RateLimited(value = "x", limit = "60 per minute")
        public void other(String id) {}
    }

    static Stream<Arguments> mistakes() {
        return Stream.of(
                arguments(Private.class, "which is private", "public instance method"),
                arguments(Static.class, "which is static", "public instance method"),
                arguments(Final.class, "which is final", "public instance method"),
                arguments(FinalClass.class, "in a final class", "nor its class final"),
                arguments(FinalMessageMapping.class, "which is final", "public instance method"),
                arguments(FinalUnderClass.class, "which is final", "public instance method"),
                arguments(BadLimit.class, "'5/mnth'", "N/PERIOD"),
                arguments(Placeholder.class, "is a placeholder", "ratelimit.rules.NAME.limit"),
                arguments(BadKey.class, "'id'", "#id"),
                arguments(NoParameter.class, "has no parameter #acount", "It has [#account]"),
                arguments(BadSpel.class, "'#id.'", "not valid SpEL"),
                arguments(NegativeCost.class, "'-1'", "whole number from 0"),
                arguments(NoCostParameter.class, "has no parameter #p1", "It has [#size]"),
                arguments(BadName.class, "'5/min'", "limit = \"5/min\""),
                arguments(NoRule.class, "'serch', which does not exist", "define ratelimit.rules.serch"),
                arguments(Overloads.class, "both get the name 'overloads-call'", "Give one of them a name"),
                arguments(OtherLimit.class, "different limits or keys", "Declare it once"),
                arguments(OtherKey.class, "different limits or keys", "Declare it once"),
                arguments(BorrowedKey.class, "has no parameter #id", "It has [#name]"));
    }

    @ParameterizedTest
    @MethodSource("mistakes")
    void mistakeStopsStartUpNamingTheMethodAndTheFix(Class<?> bean, String problem, String fix) {
        Contexts.with(bean)
                .run(context -> assertThat(context)
                        .getFailure()
                        .rootCause()
                        .isInstanceOf(InvalidSettingException.class)
                        .hasMessageContainingAll(bean.getName() + ".call(", problem, fix));
    }

    @Test
    void declarationsThatMeanTheSameAgree() {
        Contexts.with(Fine.class).run(context -> assertThat(context).hasNotFailed());
    }

    @Test
    void misspeltOverrideListsTheAnnotationsNames() {
        Contexts.with(Fine.class)
                .withPropertyValues("ratelimit.rules.y.limit=1/h")
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll("ratelimit.rules.y has no path", "The annotations are named: x."));
    }

    @Test
    void ruleWithACostOnItsMethodCannotHaveAPath() {
        Contexts.with(Costly.class)
                .withPropertyValues("ratelimit.rules.x.path=/a")
                .run(context -> assertThat(context).getFailure().hasMessageContaining("set the cost beside it"));
    }

    @Test
    void ruleKeyedOnArgumentsCannotHaveAPath() {
        Contexts.with(Fine.class)
                .withPropertyValues("ratelimit.rules.x.path=/a")
                .run(context -> assertThat(context).getFailure().hasMessageContaining("Remove the path or the SpEL"));
    }
}

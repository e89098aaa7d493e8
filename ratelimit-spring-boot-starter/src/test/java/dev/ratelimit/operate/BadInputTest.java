package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Reply;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class BadInputTest {

    private static Instance one;
    private static JsonNode before;

    /** Many applications have one, and it must not turn our 400 into its 500. */
    @RestControllerAdvice
    static class CatchAll {
        @ExceptionHandler
        ResponseEntity<String> anything(Exception failure) {
            return ResponseEntity.internalServerError().body(failure.toString());
        }

        @RestController
        static class Orders {
            @PostMapping("/orders")
            String order(@RequestBody Map<String, String> order) {
                return "ok";
            }
        }
    }

    @BeforeAll
    static void start() {
        one = Instance.with(CatchAll.class, "ratelimit.rules.api.path=/api/**", "ratelimit.rules.other.path=/other");
        before = state();
    }

    @AfterEach
    void nothingChanged() {
        assertThat(state()).isEqualTo(before);
    }

    @AfterAll
    static void stop() {
        one.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                                        | no known field
            {}                                        | no known field
            null                                      | no known field
            {'limt':'5/s'}                            | 'limt' is unknown
            {'limit':'5/s','max-wait':'2s'}           | 'max-wait' is unknown. Use any of: path, exclude
            {'limit':'5/s','name':'other'}            | 'name' is unknown
            {'limit':'5/s','principal':'root'}        | 'principal' is unknown
            {'limit':'5/s','ban':null}                | 'ban' is null
            {'limit':'5/s'                            | not a flat JSON object
            {'path':['/a','/b']}                      | not a flat JSON object
            {'plans':{'paid':'5/s'}}                  | not a flat JSON object
            []                                        | not a flat JSON object
            {'limit':''}                              | 'limit' is empty
            {'limit':5}                               | N/PERIOD
            {'limit':true}                            | N/PERIOD
            {'limit':'5/3 months'}                    | 90d
            {'status':500}                            | 429 or 503
            {'notifyAt':'0.8'}                        | percentage
            {'limit':'5/s','for':0}                   | above zero
            {'limit':'5/s','for':'400d'}              | at most 366d
            {'limit':'5/s','duration':'1h'}           | 'duration' is unknown
            {'for':'1h'}                              | no known field
            {'limit':'99999999999999999999999/s'}     | N/PERIOD
            {'limit':'2000000000/s'}                  | at most 1,000,000,000
            {'limit':'5/s','cost':-1}                 | 'cost' has the value '-1'
            {'cost':1e400}                            | whole number
            {'ban':15}                                | a number and a unit
            {'ban':'9999999999w'}                     | at most 366d
            {'maxWait':'2h'}                          | at most 1h
            {'shadow':1}                              | true or false
            {'algorithm':'leaky-bucket'}              | max-wait
            {'key':'#{T(java.lang.System).exit(1)}'}  | SpEL works only in @RateLimited
            {'key':'ip,#request.remoteAddr'}          | SpEL works only in @RateLimited
            {'key':'bean:environment'}                | no KeyResolver bean
            {'key':'path:id'}                         | has no variable {id}
            {'key':'global','ban':'1m'}               | shut everyone out
            {'path':'/a/{'}                           | path patterns
            {'path':'/a/{x:(}'}                       | path patterns
            {'path':'/a/{x:(a)}'}                     | must not capture
            {'path':','}                              | 'path' is empty
            {'method':'FETCH'}                        | Use one of
            {'plans':'paid'}                          | PLAN=LIMIT
            {'plans':'gold=5/s'}                      | plan that does not exist
            {'plans':'pa&id=5/s'}                     | letters, digits and dashes
            {'plans':'paid=5/s;free='}                | 'plans.free' is empty
            {'limit':'5\\u0000/s\\u001b[2J'}          | '5<U+0000>/s<U+001B>[2J'
            """)
    void badRuleIsRefusedWithItsCause(String body, String cause) {
        assertError(one.post(RULES + "api", body), 400, cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {}                                             | names no client
            {'client':'a'}                                 | either plan or banFor
            {'client':'a','ip':'192.0.2.1','plan':'paid'}  | either client or ip
            {'client':' ','plan':'paid'}                   | 'client' is empty
            {'client':'a','plan':'paid','banFor':'1h'}     | either plan or banFor
            {'client':'a','plan':'gold'}                   | free, paid
            {'client':'a','plan':''}                       | 'plan' is empty
            {'client':'a','banFor':15}                     | a number and a unit
            {'client':'a','banFor':0}                      | above zero
            {'client':'a','banFor':'-PT1H'}                | a number and a unit
            {'client':'a','banFor':'400d'}                 | at most 366d
            {'client':'a','ban-for':'1h'}                  | 'ban-for' is unknown
            {'client':'a','banFor':'1h','rule':'api'}      | 'rule' is unknown
            {'client':['a','b'],'banFor':'1h'}             | not a flat JSON object
            {'client':'192.0.2.7','banFor':'1h'}           | Name an address with ip
            {'client':'192.0.2.0/24','banFor':'1h'}        | 'client' holds a block of addresses. Name a block with ip
            {'client':' 2001:db8::/32','banFor':'1h'}      | 'client' holds a block of addresses. Name a block with ip
            {'client':'h_G2Yeoj2xHWAeKPibgg7NX','banFor':'1h'} | not quite a handle
            {'ip':'localhost','banFor':'1h'}               | one IPv4 or IPv6 address
            {'ip':'192.0.2.0/24','plan':'paid'}            | can only be banned
            {'client':'a','banFor':'1h','for':'1h'}        | Leave out for
            {'undo':'x','client':'a'}                      | undo alone
            {'ip':'192.0.2.1/64','banFor':'1h'}            | one IPv4 or IPv6 address
            {'ip':'[2001:db8::1], [2001:db9::1]','banFor':'1h'} | one IPv4 or IPv6 address
            {'ip':'','banFor':'1h'}                        | one IPv4 or IPv6 address
            """)
    void badClientChangeIsRefusedWithItsCause(String body, String cause) {
        assertError(one.post(CLIENTS, body), 400, cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            GET    | /rules/nope                          |                               | 404 | no rule 'nope'
            POST   | /rules/nope                          | {'limit':'1/s'}               | 404 | no rule 'nope'
            DELETE | /rules/nope                          |                               | 404 | no rule 'nope'
            GET    | /plans/nope                          |                               | 404 | no plan 'nope'
            DELETE | /plans/nope                          |                               | 404 | no plan 'nope'
            POST   | /rule/api                            | {'limit':'1/s'}               | 404 | no section 'rule'
            GET    | /rules/a%0Ab                         |                               | 404 | no rule 'a?b'
            POST   | /rules/a%0Ab                         | {'path':'/x'}                 | 400 | letters, digits
            POST   | /rules/a:%7Bb%7D                     | {'path':'/x'}                 | 400 | letters, digits
            POST   | /rules/---                           | {'path':'/x'}                 | 400 | letters, digits
            POST   | /plans/%F0%9F%92%A5                  | {'limit':'1/s'}               | 400 | letters, digits
            POST   | /plans/free                          | {}                            | 400 | two fields, limit and extends
            POST   | /plans/free                          | {'limit':'1/s','shadow':true} | 400 | two fields, limit and extends
            POST   | /plans/free                          | {'limit':'lots'}              | 400 | N/PERIOD
            DELETE | /rules/api?field=limt                |                               | 400 | Use one of: path
            DELETE | /rules/api?feld=limit                |                               | 400 | 'feld' is unknown
            DELETE | /rules/api?temporary=perhaps         |                               | 400 | true or false
            POST   | ``                                   | {}                            | 400 | mode, scale or both
            POST   | ``                                   | {'mode':'on'}                 | 400 | enforce, shadow, off
            POST   | ``                                   | {'mode':'off','scale':0}      | 400 | from 0.001 to 1000
            POST   | ``                                   | {'scale':-1}                  | 400 | from 0.001 to 1000
            POST   | ``                                   | {'scale':1e400}               | 400 | from 0.001 to 1000
            POST   | ``                                   | {'mode':'off','for':30}       | 400 | a number and a unit
            POST   | ``                                   | {'mode':'off','scope':'me'}   | 400 | fleet, instance
            POST   | ``                                   | {'undo':'nope'}               | 404 | no change 'nope'
            GET    | ?path=api                            |                               | 400 | Give a path
            GET    | ?path=/%25zz                         |                               | 400 | Give a path
            GET    | ?method=GET                          |                               | 400 | Give a path
            GET    | clients?rule=nope                    |                               | 404 | no rule 'nope'
            GET    | clients?client=a&rule=nope           |                               | 404 | no rule 'nope'
            DELETE | clients                              |                               | 400 | names no client
            DELETE | clients?client=a&rule=nope           |                               | 404 | no rule 'nope'
            DELETE | clients?client=a&what=all            |                               | 400 | plan, ban
            DELETE | clients?client=a&wat=ban             |                               | 400 | 'wat' is unknown
            DELETE | clients?client=a&what=ban&rule=api   |                               | 400 | either what or rule
            """)
    void badRouteIsRefusedWithItsCause(String method, String route, String body, int status, String cause) {
        String json = Objects.requireNonNullElse(body, "").replace('\'', '"');

        assertError(one.app().send(method, OVERVIEW + route, json, "Content-Type", "application/json"), status, cause);
    }

    @ParameterizedTest
    @ValueSource(strings = {"path", "key", "limit", "plans", "cost", "ban", "method"})
    void hugeValueIsRefusedWithAShortReply(String field) {
        for (String value : List.of("1,000".repeat(100_000), "{(".repeat(1300), "1" + ",000".repeat(1300))) {
            Reply reply = one.post(RULES + "api", "{'shadow':'maybe','" + field + "':'" + value + "'}");

            assertThat(reply.status()).as(reply.body()).isEqualTo(400);
            assertThat(reply.body()).hasSizeLessThan(1000);
        }
    }

    @Test
    void callersTextStaysOnItsLogLine(CapturedOutput log) {
        one.change(RULES + "api", "{'exclude':'/a\\n/forged{x}\\u001b','key':'param:$%n\\u2028{}'}");
        ok(one.delete(RULES + "api"));
        one.change(CLIENTS, "{'client':'\\r\\nforged" + "x".repeat(100_000) + "','banFor':'1h'}");
        ok(one.delete(CLIENTS + "?client=" + one.read(CLIENTS, "/bans/0/handle")));

        assertThat(log.getAll())
                .contains("none -> {exclude=/a?/forged{x}?; key=param:$%n?{}}")
                .doesNotContain("\n/forged", "\nforged", "\u2028");
        // The history has gained these changes and no others. The reset also lifted a ban.
        assertThat(one.read(OVERVIEW).get("history")).hasSize(5);
        ((ObjectNode) before.get(0)).set("history", one.read(OVERVIEW).get("history"));
    }

    @Test
    void applicationKeepsItsOwnAnswerToAnUnreadableBody() {
        assertThat(one.post("/orders", "[]").body()).contains("HttpMessageNotReadableException");
    }

    private static JsonNode state() {
        JsonNode state =
                JsonNodeFactory.instance.arrayNode().add(one.read(OVERVIEW)).add(one.read(CLIENTS));
        // These move with the clock.
        ((ObjectNode) state.at("/0/traffic")).remove("start");
        state.findParents("lastSeen").forEach(instance -> ((ObjectNode) instance).remove("lastSeen"));
        return state;
    }
}

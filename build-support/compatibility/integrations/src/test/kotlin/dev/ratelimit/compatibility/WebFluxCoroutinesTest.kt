package dev.ratelimit.compatibility

import dev.ratelimit.annotation.RateLimited
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.withContext
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.springframework.boot.autoconfigure.AutoConfigurations
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner
import org.springframework.graphql.execution.DataFetcherExceptionResolver
import org.springframework.test.web.reactive.server.WebTestClient
import org.springframework.web.bind.annotation.GetMapping
import org.springframework.web.bind.annotation.PathVariable
import org.springframework.web.bind.annotation.RestController
import org.springframework.web.reactive.config.EnableWebFlux
import java.time.Duration

class WebFluxCoroutinesTest {

    open class Reports {
        @RateLimited("report", limit = ["1/h"])
        open suspend fun make() = "report"
    }

    @RestController
    @EnableWebFlux
    open class Pages(private val reports: Reports) {
        @RateLimited("pages", limit = ["2/h"])
        @RateLimited("page", limit = ["1/h"], key = ["#p0"])
        @GetMapping("/pages/{name}")
        open suspend fun page(@PathVariable("name") name: String) = name

        @GetMapping("/report")
        open suspend fun report() = withContext(Dispatchers.Default) { reports.make() }
    }

    private val runner = ReactiveWebApplicationContextRunner()
        .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration::class.java))
        .withUserConfiguration(Reports::class.java, Pages::class.java)
        .withPropertyValues("ratelimit.client.key=header:X-Key", "ratelimit.client.unlisted=client")

    @Test
    fun suspendingHandlersAndServicesCountTheRequestsCaller() {
        runner.run { context ->
            val http = WebTestClient.bindToApplicationContext(context).configureClient().responseTimeout(Duration.ofMinutes(1)).build()
            fun statuses(vararg calls: Pair<String, String>) = calls.map { (caller, path) ->
                http.get().uri(path).header("X-Key", caller).exchange().returnResult(String::class.java).status.value()
            }

            assertThat(statuses("ann" to "/report", "ann" to "/report", "bob" to "/report")).containsExactly(200, 429, 200)
            assertThat(statuses("ann" to "/pages/a", "ann" to "/pages/a", "ann" to "/pages/b", "ann" to "/pages/c", "bob" to "/pages/c"))
                .containsExactly(200, 429, 200, 429, 200)
            assertThat(context).hasSingleBean(DataFetcherExceptionResolver::class.java)
        }
    }
}

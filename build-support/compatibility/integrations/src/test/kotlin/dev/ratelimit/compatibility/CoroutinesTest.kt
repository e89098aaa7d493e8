package dev.ratelimit.compatibility

import dev.ratelimit.RateLimitExceededException
import dev.ratelimit.annotation.RateLimited
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows
import org.springframework.boot.autoconfigure.AutoConfigurations
import org.springframework.boot.test.context.runner.ApplicationContextRunner

class CoroutinesTest {

    @RateLimited("remote")
    open class Remote {
        open suspend fun fetch(fail: Boolean): String {
            delay(1)
            check(!fail)
            return "ok"
        }

        open fun stream(): Flow<Int> = flowOf(1, 2)
    }

    @Test
    fun countSeesHowASuspendFunctionEnds() = with("count=failures") { remote ->
        repeat(5) { assertThat(remote.fetch(false)).isEqualTo("ok") }
        repeat(2) { assertThrows<IllegalStateException> { remote.fetch(true) } }
        assertThrows<RateLimitExceededException> { remote.fetch(false) }
    }

    @Test
    fun flowIsChargedEachTimeItIsCollected() = with("count=all") { remote ->
        repeat(5) { remote.stream() }
        val flow = remote.stream()

        repeat(2) { assertThat(flow.toList()).containsExactly(1, 2) }
        assertThrows<RateLimitExceededException> { flow.toList() }
    }

    @Test
    fun waitForATurnSuspendsAndDoesNotBlock() = with("max-wait=1m") { remote ->
        repeat(2) { remote.fetch(false) }
        val began = System.nanoTime()

        // The turn is 30 s away, and this returns only when the call suspends.
        val waiting = launch(start = CoroutineStart.UNDISPATCHED) { remote.fetch(false) }

        assertThat(System.nanoTime() - began).isLessThan(15_000_000_000)
        assertThat(waiting.isActive).isTrue()
        waiting.cancelAndJoin()
    }

    private fun with(setting: String, test: suspend CoroutineScope.(Remote) -> Unit) {
        ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration::class.java))
            .withUserConfiguration(Remote::class.java)
            .withPropertyValues("ratelimit.rules.remote.limit=2/min", "ratelimit.rules.remote.$setting")
            .run { context -> runBlocking { test(context.getBean(Remote::class.java)) } }
    }
}

package dev.ratelimit.test;

import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.live.LiveEditor;
import org.springframework.context.ApplicationListener;
import org.springframework.test.context.event.BeforeTestMethodEvent;

/** Spring shares a context between tests. This does without the {@code RateLimiter} bean, which a test may have mocked. */
final class ResetBeforeEachTest implements ApplicationListener<BeforeTestMethodEvent> {

    private final TestTime time;
    private final LiveEditor editor;
    private final Engine engine;
    private final Callers callers;

    ResetBeforeEachTest(TestTime time, LiveEditor editor, Engine engine, Callers callers) {
        this.time = time;
        this.editor = editor;
        this.engine = engine;
        this.callers = callers;
    }

    @Override
    public void onApplicationEvent(BeforeTestMethodEvent event) {
        time.startAgain();
        editor.forget();
        engine.resetAll();
        callers.forgetCustomers();
    }
}

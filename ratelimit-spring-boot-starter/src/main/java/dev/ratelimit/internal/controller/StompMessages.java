package dev.ratelimit.internal.controller;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.support.SparseLog;
import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.MessageHandler;
import org.springframework.messaging.handler.annotation.MessageExceptionHandler;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.support.ExecutorChannelInterceptor;
import org.springframework.messaging.support.InterceptableChannel;
import org.springframework.web.bind.annotation.ControllerAdvice;

/** Tells the thread that handles a STOMP message who sent it, and deals with refusals that the application leaves. */
@ControllerAdvice
final class StompMessages implements SmartInitializingSingleton {

    private static final String INBOUND = "clientInboundChannel";

    private final SparseLog log = new SparseLog(StompMessages.class);
    private final BeanFactory beans;
    private final SocketCalls calls;

    StompMessages(BeanFactory beans, SocketCalls calls) {
        this.beans = beans;
        this.calls = calls;
    }

    @Override
    public void afterSingletonsInstantiated() {
        if (beans.containsBean(INBOUND) && beans.getBean(INBOUND) instanceof InterceptableChannel channel) {
            channel.addInterceptor(new Senders(calls));
        }
    }

    /** Spring would log a stack trace for each. */
    @MessageExceptionHandler
    public void drop(RateLimitExceededException refusal) {
        String rule = refusal.decision().rule();
        log.once(
                rule,
                "Rule '{}' refused a message, which was dropped. To tell the sender, write a @MessageExceptionHandler "
                        + "for RateLimitExceededException. This is logged once.",
                rule);
    }

    /** Not a bean, which would compete with the application's own interceptors. */
    private record Senders(SocketCalls calls) implements ExecutorChannelInterceptor {

        @Override
        public Message<?> beforeHandle(Message<?> message, MessageChannel channel, MessageHandler handler) {
            Principal user = SimpMessageHeaderAccessor.getUser(message.getHeaders());
            String session = String.valueOf(SimpMessageHeaderAccessor.getSessionId(message.getHeaders()));
            CarriedRequest.ON_THREAD.set(() -> calls.of(user, session));
            return message;
        }

        @Override
        public void afterMessageHandled(
                Message<?> message, MessageChannel channel, MessageHandler handler, @Nullable Exception failure) {
            CarriedRequest.ON_THREAD.remove();
        }
    }
}

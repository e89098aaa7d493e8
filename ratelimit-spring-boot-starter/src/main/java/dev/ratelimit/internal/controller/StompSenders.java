package dev.ratelimit.internal.controller;

import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.MessageHandler;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.support.ExecutorChannelInterceptor;

/** Tells the thread that handles a STOMP message who sent it. */
final class StompSenders implements ExecutorChannelInterceptor {

    private final SocketCalls calls;

    StompSenders(SocketCalls calls) {
        this.calls = calls;
    }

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

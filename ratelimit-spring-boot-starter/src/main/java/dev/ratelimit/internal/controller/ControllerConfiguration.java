package dev.ratelimit.internal.controller;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.aspect.MethodLimiter;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.live.LivePolicy;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.graphql.server.WebGraphQlInterceptor;
import org.springframework.messaging.support.InterceptableChannel;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;

/** What annotated controllers need from each framework that the application has. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
final class ControllerConfiguration {

    @Bean
    SocketCalls ratelimitSocketCalls(Callers callers, Identity identity, LivePolicy policy) {
        return new SocketCalls(callers, identity, policy);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(DispatcherServlet.class)
    static class Mvc {
        @Bean
        HandlerCharges ratelimitHandlerCharges(Declarations declarations, ObjectProvider<MethodLimiter> limiter) {
            return new HandlerCharges(declarations, SingletonSupplier.of(limiter::getObject));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(WebGraphQlInterceptor.class)
    static class GraphQl {
        @Bean
        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
        GraphQlCallers ratelimitGraphQlCallers(CurrentRequest.Finder requests, SocketCalls sockets) {
            return new GraphQlCallers(requests, sockets);
        }

        @Bean
        GraphQlRefusals ratelimitGraphQlRefusals() {
            return new GraphQlRefusals();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(value = InterceptableChannel.class, name = "org.springframework.web.socket.WebSocketHandler")
    static class Stomp {
        @Bean
        StompMessages ratelimitStompMessages(BeanFactory beans, SocketCalls sockets) {
            return new StompMessages(beans, sockets);
        }
    }
}

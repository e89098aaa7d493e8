package dev.ratelimit.internal.provider;

import org.apache.hc.client5.http.impl.DefaultHttpRequestRetryStrategy;
import org.apache.hc.client5.http.impl.classic.HttpClientBuilder;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.http.client.HttpComponentsClientHttpRequestFactoryBuilder;

/**
 * By default Apache HttpClient sleeps through a 429 or 503 and sends the request again, below every interceptor. This
 * stops that for limited calls in the clients that Boot builds. Other calls are retried as before.
 */
public final class ApacheRetries implements BeanPostProcessor {

    private static final String STRATEGY = "retryStrategy";

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return bean instanceof HttpComponentsClientHttpRequestFactoryBuilder factories
                ? factories.withHttpClientCustomizer(ApacheRetries::replaceTheDefault)
                : bean;
    }

    /** A strategy that the application has chosen stays. The builder has no getter for it. */
    private static void replaceTheDefault(HttpClientBuilder builder) {
        DirectFieldAccessor fields = new DirectFieldAccessor(builder);
        if (fields.isReadableProperty(STRATEGY) && fields.getPropertyValue(STRATEGY) == null) {
            builder.setRetryStrategy(new UnlessLimited());
        }
    }

    private static final class UnlessLimited extends DefaultHttpRequestRetryStrategy {
        @Override
        public boolean retryRequest(HttpResponse response, int attempts, HttpContext context) {
            return ProviderRule.SENDING.get() == null && super.retryRequest(response, attempts, context);
        }
    }
}

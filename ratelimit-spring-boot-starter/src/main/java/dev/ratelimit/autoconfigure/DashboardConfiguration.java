package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.actuate.WriteAccess;
import dev.ratelimit.internal.dashboard.DashboardEndpoint;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.web.servlet.DispatcherServlet;

/** The operators' page, where it is exposed. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@ConditionalOnClass({ConditionalOnAvailableEndpoint.class, DispatcherServlet.class})
class DashboardConfiguration {

    @Bean
    @ConditionalOnAvailableEndpoint
    DashboardEndpoint ratelimitDashboardEndpoint(
            ObjectProvider<PathMappedEndpoints> mapped, WriteAccess access, Environment environment) {
        return new DashboardEndpoint(mapped::getObject, access, environment.getProperty("spring.application.name", ""));
    }
}

package dev.ballast.platform.admission;

import dev.ballast.platform.config.Limits;
import dev.ballast.platform.security.Callers;
import dev.ballast.platform.web.Problems;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.ServletException;
import java.io.IOException;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.apache.coyote.ActionCode;
import org.springframework.boot.tomcat.autoconfigure.TomcatServerProperties;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.Ssl;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;

@Configuration(proxyBeanMethods = false)
class AdmissionConfiguration {
    @Bean
    HeapBudget heapBudget(ServerProperties server) {
        return new HeapBudget(Runtime.getRuntime().maxMemory(), Ssl.isEnabled(server.getSsl()));
    }

    @Bean
    Queues queues(Limits limits, HeapBudget heap, TomcatServerProperties tomcat) {
        return new Queues(limits, heap, tomcat.getThreads().getMax());
    }

    /** A registration goes ahead of a plain filter bean of the same order, such as the Paddle port's. */
    @Bean
    FilterRegistrationBean<AdmissionFilter> admission(
            Callers callers, Queues queues, HeapBudget heap, Limits limits, Problems problems, MeterRegistry meters) {
        FilterRegistrationBean<AdmissionFilter> registration = new FilterRegistrationBean<>(new AdmissionFilter(
                new Lanes(callers), queues, heap, limits.bodySize().toBytes(), problems, meters));
        registration.setOrder(Ordered.HIGHEST_PRECEDENCE);
        registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ASYNC);
        return registration;
    }

    @Bean
    MeterBinder queueLength(Queues queues) {
        return meters -> Gauge.builder("ballast.requests.queued", queues, Queues::waiting)
                .description("Requests that wait for their body, their turn or memory")
                .register(meters);
    }

    /** After a reply, Tomcat would hold its thread until the rest of an unread body has come. This hangs up instead. */
    @Bean
    WebServerFactoryCustomizer<TomcatServletWebServerFactory> unreadBodies() {
        return factory -> factory.addEngineValves(new ValveBase(true) {
            @Override
            public void invoke(Request request, Response response) throws IOException, ServletException {
                getNext().invoke(request, response);
                if (!request.isAsyncStarted()
                        && request.getAttribute(Admission.SUSPENDED) == null
                        && !request.getCoyoteRequest().isFinished()) {
                    request.getCoyoteRequest().action(ActionCode.DISABLE_SWALLOW_INPUT, null);
                }
            }
        });
    }
}

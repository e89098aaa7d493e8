package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.http.Arrival;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import java.io.IOException;
import org.apache.catalina.Container;
import org.apache.catalina.Globals;
import org.apache.catalina.WebResourceRoot;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.springframework.beans.DirectFieldAccessor;

/**
 * Notes how a request arrived at Tomcat. No filter can: Tomcat's {@code RemoteIpValve} has by then replaced the address
 * and removed from the header every entry that it believed.
 */
final class ArrivalValve extends ValveBase {

    private final String header;

    private ArrivalValve(String header) {
        super(/* asyncSupported= */ true);
        this.header = header;
    }

    /** Leaves a standalone Tomcat alone: its engine is shared with other applications, and outlives this one. */
    static void putFirst(ServletContext servletContext, String header) {
        if (servletContext.getAttribute(Globals.RESOURCES_ATTR) instanceof WebResourceRoot resources
                && resources.getContext().getClass().getName().startsWith("org.springframework.boot.")) {
            Container engine = resources.getContext().getParent().getParent();
            ArrivalValve valve = new ArrivalValve(header);
            valve.setContainer(engine);
            valve.setNext(engine.getPipeline().getFirst());
            // Boot adds its valve before any of ours, a pipeline only appends, and removing a valve destroys it.
            new DirectFieldAccessor(engine.getPipeline()).setPropertyValue("first", valve);
        }
    }

    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        // An attribute set at this level can be read by name, but is not listed and wakes no listener.
        Arrival arrival = ServletArrival.of(request);
        request.getCoyoteRequest()
                .setAttribute(
                        ServletArrival.ATTRIBUTE, new ServletArrival.Noted(arrival.peer(), arrival.lines(header)));
        getNext().invoke(request, response);
    }
}

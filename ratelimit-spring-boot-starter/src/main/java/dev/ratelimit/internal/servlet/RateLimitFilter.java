package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.http.Refusals;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.springframework.http.HttpHeaders;

/** The first stage, just before Spring Security. It begins the request, and ends it when the response is complete. */
final class RateLimitFilter implements Filter {

    private final LimitedRequests requests;
    private final LimitHeaders headers;
    private final Rejections rejections;
    private final Upgrades upgrades = new Upgrades();

    RateLimitFilter(LimitedRequests requests, LimitHeaders headers, Rejections rejections) {
        this.requests = requests;
        this.headers = headers;
        this.rejections = rejections;
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request.getDispatcherType() == DispatcherType.REQUEST
                && requests.enabled()
                && LimitedRequest.of(request) == null) {
            filter((HttpServletRequest) request, (HttpServletResponse) response, chain);
            return;
        }
        try {
            chain.doFilter(request, response);
        } catch (IOException | ServletException | RuntimeException | Error e) {
            Optional.ofNullable(LimitedRequest.of(request)).ifPresent(LimitedRequest::failed);
            LimitedResponse.of(request).ifPresent(LimitedResponse::failed);
            throw e;
        } finally {
            LimitedResponse.finish(request);
            if (request.getDispatcherType() == DispatcherType.ASYNC && !request.isAsyncStarted()) {
                LimitedResponse.of(request).ifPresent(LimitedResponse::end);
            }
        }
    }

    private void filter(HttpServletRequest arrived, HttpServletResponse original, FilterChain chain)
            throws IOException, ServletException {
        LimitedRequest limited = requests.begin(arrived, true);
        LimitedResponse response =
                new LimitedResponse(arrived, original, limited.admission(), headers, limited::refused, limited::end);
        HttpServletRequest request = limited.keepingForm(response);
        LimitedRequest.bindToThread(limited);

        try {
            if (arrived.getHeader(HttpHeaders.UPGRADE) != null) {
                upgrades.endClosedOf(limited.call().address());
            }
            Decision refusal = limited.beforeSecurity();
            if (refusal == null) {
                response.writeAheadOfOtherServlets();
                // Other requests stay unwrapped: they hold nothing, and their headers are known before the handler
                // runs.
                boolean followed = response.endsBeforeLastByte()
                        || limited.call().policy().rules().hasPermitsOrExpressions();
                chain.doFilter(followed ? AsyncRequest.wrap(request, response) : request, response);
            } else {
                rejections.answerInFilter(request, response, refusal, limited::rulePattern);
            }
        } catch (IOException | ServletException | RuntimeException | Error e) {
            RateLimitExceededException refusal = Refusals.in(e);
            if (refusal != null && !response.isCommitted()) {
                rejections.answerInFilter(request, response, refusal.decision(), limited::rulePattern);
                return;
            }
            limited.failed();
            response.failed();
            if (!FormFields.answerIfUnreadable(e, response)) {
                if (!response.isCommitted()) {
                    limited.broke();
                }
                throw e;
            }
        } finally {
            LimitedRequest.bindToThread(null);
            LimitedResponse.finish(request);
            if (request.isAsyncStarted()) {
                AsyncEnd.await(request.getAsyncContext(), limited, response);
            } else {
                end(limited, request, response);
            }
            FormRequest.release(request);
            UploadDrain.startIfDue(request);
        }
    }

    private void end(LimitedRequest limited, HttpServletRequest request, LimitedResponse response) {
        int status = response.getStatus();
        BooleanSupplier closed =
                limited.admission().holdsPermits() ? Connections.closeOfUpgrade(request, status) : null;
        if (closed != null) {
            upgrades.endOnClose(limited.call().address(), closed, () -> limited.end(status));
        } else {
            limited.end(status);
            response.end();
        }
    }
}

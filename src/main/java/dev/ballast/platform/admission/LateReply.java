package dev.ballast.platform.admission;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.transactions.GroupCommit;
import dev.ballast.platform.web.Problems;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.MediaType;
import tools.jackson.core.exc.JacksonIOException;
import tools.jackson.databind.json.JsonMapper;

/**
 * A small reply that the thread which commits sends, so that no thread waits for it. Putting one to sleep for each load
 * report costs more than storing the report, and so does Spring's second pass through the filters for a late result.
 */
public final class LateReply implements AsyncListener {
    private static final Logger LOG = LoggerFactory.getLogger(LateReply.class);

    private final AsyncContext held;
    private final CompletableFuture<?> answer;

    /** Tomcat reuses the response of a client that has hung up, so that must not happen while it is being written. */
    private boolean hungUp;

    private LateReply(AsyncContext held, CompletableFuture<?> answer) {
        this.held = held;
        this.answer = answer;
    }

    /** For a controller to return: the answer if it is there already, and otherwise null. */
    public static <T> @Nullable T of(HttpServletRequest request, Supplier<CompletableFuture<T>> work) {
        Admission admission = (Admission) requireNonNull(request.getAttribute(Admission.SERVING));
        // First, since a full queue must refuse the request before it has any effect.
        admission.joinQueue();
        CompletableFuture<T> answer = work.get();
        if (answer.isDone()) {
            return GroupCommit.await(answer);
        }
        LateReply reply = new LateReply(request.startAsync(), answer);
        reply.held.setTimeout(0);
        reply.held.addListener(reply);
        admission.endsWith(reply);
        return null;
    }

    /** Call it once the filters have done with the response. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void sendWhenReady(Problems problems, Runnable release) {
        answer.whenComplete((body, failure) -> {
            release.run();
            try {
                if (write(problems, body, failure instanceof CompletionException ? failure.getCause() : failure)) {
                    held.complete();
                }
            } catch (IllegalStateException gone) {
                LOG.debug("A client hung up just as its reply was sent", gone);
            }
        });
    }

    private synchronized boolean write(Problems problems, @Nullable Object body, @Nullable Throwable failure) {
        if (hungUp) {
            return false;
        }
        HttpServletResponse response = (HttpServletResponse) held.getResponse();
        try {
            if (failure != null) {
                problems.send(failure, response);
            } else {
                byte[] json = JsonMapper.shared().writeValueAsBytes(body);
                response.setContentType(MediaType.APPLICATION_JSON_VALUE);
                // A stated length makes this thread send it, so a client that reads nothing holds none of Tomcat's.
                response.setContentLength(json.length);
                response.getOutputStream().write(json);
            }
        } catch (IOException | JacksonIOException gone) {
            LOG.debug("A client hung up before its reply", gone);
        }
        return true;
    }

    @Override
    public void onError(AsyncEvent event) {
        synchronized (this) {
            hungUp = true;
        }
        try {
            held.complete();
        } catch (IllegalStateException sentMeanwhile) {
            LOG.debug("A client hung up just after its reply", sentMeanwhile);
        }
    }

    @Override
    public void onComplete(AsyncEvent event) {}

    @Override
    public void onTimeout(AsyncEvent event) {}

    @Override
    public void onStartAsync(AsyncEvent event) {}
}

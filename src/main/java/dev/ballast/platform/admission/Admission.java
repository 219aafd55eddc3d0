package dev.ballast.platform.admission;

import static java.util.Objects.requireNonNull;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.web.Problems;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One request's way in: its lane, room for its body, the body, a thread, and room for the body's objects. Where it must
 * wait it is suspended, and a later dispatch carries on. Tomcat runs a request on one thread at a time, so nothing here
 * is locked.
 */
final class Admission implements AsyncListener {
    /** The request attribute that holds it while it is suspended. */
    static final String SUSPENDED = Admission.class.getName();

    /** The one that holds it while the filters and the route run. */
    static final String SERVING = SUSPENDED + ".serving";

    private static final Logger LOG = LoggerFactory.getLogger(Admission.class);

    private final HttpServletRequest request;
    private final HttpServletResponse response;
    private final DispatcherType cameAs;
    private final Lanes lanes;
    private final @Nullable Upload upload;
    private final Queues queues;
    private final HeapBudget heap;
    private String lane;
    private Quota.@Nullable Claim bodyRoom;
    private Quota.@Nullable Claim thread;
    private Quota.@Nullable Claim objectRoom;
    private @Nullable Body body;
    private @Nullable LateReply lateReply;
    private boolean queued;
    private volatile boolean ended;

    Admission(
            HttpServletRequest request,
            HttpServletResponse response,
            Lanes lanes,
            @Nullable Upload upload,
            Queues queues,
            HeapBudget heap) {
        this.request = request;
        this.response = response;
        this.cameAs = request.getDispatcherType();
        this.lanes = lanes;
        this.lane = lanes.of(request);
        this.upload = upload;
        this.queues = queues;
        this.heap = heap;
    }

    /** Serves the request, or suspends it at the first thing that it lacks. */
    void proceed(FilterChain chain, Problems problems) throws IOException, ServletException {
        request.removeAttribute(SUSPENDED);
        if (ended) {
            return;
        }
        boolean suspended = false;
        try {
            suspended = !hasLane()
                    || (upload != null && !hasArrived(upload))
                    || !hasThread()
                    || (upload != null && !dropsBody() && !hasRoom(upload));
            if (!suspended) {
                leaveQueue();
                request.setAttribute(SERVING, this);
                chain.doFilter(
                        upload != null && Form.isIn(request) ? new Form(new Admitted()) : new Admitted(), response);
            }
        } finally {
            if (lateReply != null) {
                requireNonNull(thread).release();
                thread = null;
                lateReply.sendWhenReady(problems, this::end);
            } else if (!suspended) {
                end();
            }
        }
    }

    /** The request gives up its thread, but keeps its memory and its place in the queue until the reply is ready. */
    void endsWith(LateReply reply) {
        lateReply = reply;
    }

    void joinQueue() {
        if (!queued) {
            queues.join(lane);
            queued = true;
        }
    }

    private boolean hasLane() {
        if (!lane.equals(Lanes.NEW_TOKEN)) {
            return true;
        }
        if (!hasThread()) {
            return false;
        }
        leaveQueue();
        lane = lanes.lookUp(request);
        requireNonNull(thread).release();
        thread = null;
        return true;
    }

    /** Without a token, only the sign-in form has a use. The request goes on, for the access rules to answer. */
    private boolean dropsBody() {
        return lane.equals(Lanes.NO_TOKEN) && !Form.isIn(request);
    }

    private boolean hasArrived(Upload arriving) throws IOException {
        if (dropsBody()) {
            arriving.refuse(Refusal.unavailable("the token could not be checked when the body came; send it again"));
        }
        if (!arriving.hasEnded() && !arriving.isRefused() && !arriving.isSmall()) {
            if (bodyRoom == null) {
                bodyRoom = heap.claimForBody(lane, arriving.expectedBytes());
                if (mustWaitFor(bodyRoom)) {
                    return false;
                }
            } else if (!bodyRoom.isGranted()) {
                bodyRoom.release();
                arriving.refuse(queues.waitedTooLong("memory"));
            }
        }
        if (!arriving.hasEnded()) {
            arriving.readArrived();
        }
        if (!arriving.hasEnded()) {
            AsyncContext held = suspend();
            arriving.readRest(size -> bodyRoom != null && bodyRoom.resize(size), () -> resume(held), () -> drop(held));
            return false;
        }
        if (!dropsBody()) {
            arriving.throwIfRefused();
        }
        if (thread == null && bodyRoom != null && arriving.heldBytes() < arriving.expectedBytes()) {
            bodyRoom.resize(Math.max(1, arriving.heldBytes()));
        }
        return true;
    }

    private boolean hasThread() {
        if (thread == null) {
            thread = queues.claimThread(lane);
            return !mustWaitFor(thread);
        }
        return requireGranted(thread, "its turn");
    }

    private boolean hasRoom(Upload arrived) throws IOException {
        if (objectRoom != null) {
            return requireGranted(objectRoom, "memory");
        }
        body = arrived.toBody();
        if (!arrived.limit().file() && body.objectBytes() > heap.mostObjectBytes()) {
            throw Refusal.tooLarge(
                    "the body has so many values that it could take %d MB of memory, and this server has %d MB for one; send it in parts",
                    body.objectBytes() >> 20, heap.mostObjectBytes() >> 20);
        }
        objectRoom = heap.claimForObjects(lane, body.objectBytes());
        return !mustWaitFor(objectRoom);
    }

    private boolean requireGranted(Quota.Claim claim, String what) {
        if (!claim.isGranted()) {
            throw queues.waitedTooLong(what);
        }
        return true;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private boolean mustWaitFor(Quota.Claim claim) {
        if (claim.isGranted()) {
            return false;
        }
        AsyncContext held = suspend();
        claim.notice()
                .completeOnTimeout(false, queues.patience().toMillis(), TimeUnit.MILLISECONDS)
                .thenRun(() -> resume(held));
        return true;
    }

    private AsyncContext suspend() {
        joinQueue();
        request.setAttribute(SUSPENDED, this);
        AsyncContext held = request.startAsync();
        held.setTimeout(0);
        held.addListener(this);
        return held;
    }

    /** The path does not matter: the filter finds this object, which passes on the request as it first came. */
    private void resume(AsyncContext held) {
        try {
            if (!ended) {
                held.dispatch("/");
            }
        } catch (IllegalStateException hungUp) {
            LOG.debug("A client hung up while its request waited", hungUp);
        }
    }

    /** The connection has failed or its sender has stalled, so there is nobody to answer. */
    private void drop(AsyncContext held) {
        if (!ended) {
            end();
            response.setStatus(HttpServletResponse.SC_REQUEST_TIMEOUT);
            try {
                held.complete();
            } catch (IllegalStateException resumedMeanwhile) {
                LOG.debug("A client hung up just as its turn came", resumedMeanwhile);
            }
        }
    }

    private void leaveQueue() {
        if (queued) {
            queued = false;
            queues.leave(lane);
        }
    }

    private void end() {
        ended = true;
        Stream.of(objectRoom, thread, bodyRoom).filter(Objects::nonNull).forEach(Quota.Claim::release);
        leaveQueue();
        body = null;
    }

    @Override
    public void onError(AsyncEvent event) {
        drop(event.getAsyncContext());
    }

    @Override
    public void onComplete(AsyncEvent event) {
        end();
    }

    @Override
    public void onTimeout(AsyncEvent event) {}

    @Override
    public void onStartAsync(AsyncEvent event) {}

    private final class Admitted extends HttpServletRequestWrapper {
        Admitted() {
            super(request);
        }

        /** Access is checked on a request's first dispatch only, so one that has waited must still look like that. */
        @Override
        public DispatcherType getDispatcherType() {
            return ended ? super.getDispatcherType() : cameAs;
        }

        @Override
        public ServletInputStream getInputStream() throws IOException {
            if (upload != null) {
                upload.throwIfRefused();
            }
            return body == null ? super.getInputStream() : body;
        }
    }
}

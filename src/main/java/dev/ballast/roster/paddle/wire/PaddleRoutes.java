package dev.ballast.roster.paddle.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.security.JobAccess;
import dev.ballast.platform.waiting.LongPolls;
import dev.ballast.roster.paddle.Launchers;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.http.MediaType;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.async.DeferredResult;

/** Answers Paddle's two protocols. Their clients take only 200 for success, and retry all else without end. */
@Component
class PaddleRoutes {
    private static final Pattern LAUNCHER = Pattern.compile("/([^/]+)/info(?:/([A-Za-z0-9]{1,64})/(-?\\d{1,9}))?");

    /** SYS_JOB_ID, which is the job and perhaps more segments, then the group and the rank. */
    private static final Pattern GLOO = Pattern.compile("/([^/]*)((?:/[\\w.:@/-]{0,200})?_[A-Za-z]{1,16})/(\\d{1,9})");

    private static final String HEALTHY = "{\"/healthy\": \"ok\"}";
    private static final String JSON = "application/json;charset=UTF-8";
    private static final int LARGEST_NODE = 64 * 1024;
    private static final int LARGEST_ADDRESS = 1024 * 1024;

    /** A Gloo rank that is told "not yet" asks again 10 ms later, on a new connection. */
    private static final Duration GLOO_HOLD = Duration.ofSeconds(1);

    /** A reply. Without content it is "not found". */
    record Answer(String type, Optional<byte[]> content) {
        static Answer json(String text) {
            return new Answer(JSON, Optional.of(text.getBytes(UTF_8)));
        }
    }

    private final Launchers launchers;
    private final GlooStore gloo;
    private final JobAccess access;
    private final LongPolls polls;

    PaddleRoutes(Launchers launchers, GlooStore gloo, JobAccess access, LongPolls polls) {
        this.launchers = launchers;
        this.gloo = gloo;
        this.access = access;
        this.polls = polls;
    }

    DeferredResult<Answer> serve(PaddlePath path, HttpServletRequest request) throws IOException {
        String method = request.getMethod();
        boolean writes = method.equals("POST") || method.equals("PUT");
        if (path.rest().equals("/healthy") && method.equals("GET")) {
            return now(Answer.json(HEALTHY));
        }
        Matcher launcher = LAUNCHER.matcher(path.rest());
        if (launcher.matches() && (launcher.group(2) == null ? method.equals("GET") : writes)) {
            return now(serveLauncher(authorized(launcher.group(1), path), launcher, path, request));
        }
        Matcher store = GLOO.matcher(path.rest());
        if (store.matches() && (writes || method.equals("GET") || method.equals("DELETE"))) {
            String job = authorized(store.group(1).isEmpty() ? "default" : store.group(1), path);
            GlooKey key = new GlooKey(job, store.group(2).substring(1), Integer.parseInt(store.group(3)));
            if (method.equals("GET")) {
                return polls.await(
                        GlooStore.topic(key),
                        GLOO_HOLD,
                        () -> new Answer(MediaType.APPLICATION_OCTET_STREAM_VALUE, gloo.get(key)),
                        answer -> answer.content().isPresent());
            }
            if (writes) {
                gloo.put(key, body(request, LARGEST_ADDRESS));
            } else {
                gloo.finish(key);
            }
            return now(Answer.json(""));
        }
        throw Refusal.notFound(
                "this port serves only Paddle's launcher and Gloo store, and neither sends %s %.200s; the API is on the main port",
                method, path);
    }

    private Answer serveLauncher(String job, Matcher key, PaddlePath path, HttpServletRequest request)
            throws IOException {
        if (key.group(2) == null) {
            List<String> peers = launchers.peers(job);
            return peers.isEmpty()
                    ? new Answer(JSON, Optional.empty())
                    : Answer.json(LauncherMessages.peers(job, peers));
        }
        String value = new String(body(request, LARGEST_NODE), UTF_8);
        launchers.announce(
                job,
                LauncherMessages.call(
                        key.group(2), Integer.parseInt(key.group(3)), path, value, request.getRemoteAddr()));
        return Answer.json("");
    }

    private String authorized(String job, PaddlePath path) {
        access.require(Names.check("job", job), path.token());
        return job;
    }

    private static byte[] body(HttpServletRequest request, int limit) throws IOException {
        byte[] body = request.getInputStream().readNBytes(limit + 1);
        if (body.length > limit) {
            throw Refusal.tooLarge("the body is over the limit of %d bytes", limit);
        }
        return body;
    }

    private static DeferredResult<Answer> now(Answer answer) {
        DeferredResult<Answer> reply = new DeferredResult<>();
        reply.setResult(answer);
        return reply;
    }
}

package dev.ballast.platform.security;

import dev.ballast.platform.Refusal;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Checks a token that came some other way than in a header, as on the Paddle port. */
@Component
public class JobAccess {
    private final SecurityProperties settings;
    private final Tokens tokens;

    JobAccess(SecurityProperties settings, Tokens tokens) {
        this.settings = settings;
        this.tokens = tokens;
    }

    /** Passes for one of the job's tokens, for the operator's, and on an open server. No refusal repeats the token. */
    public void require(String job, @Nullable String token) {
        if (settings.isOpen()) {
            return;
        }
        if (token == null || token.isEmpty()) {
            throw new Refusal(
                    Refusal.Kind.UNAUTHENTICATED,
                    "this server needs the job's token; POST /api/v1/jobs/{job}/tokens issues one");
        }
        Caller caller = tokens.identify(token).orElseThrow(Denials::unknownToken);
        if (!caller.owns(job)) {
            throw new Refusal(Refusal.Kind.FORBIDDEN, "%s may not act for this job; send one of its own", caller);
        }
    }
}

package dev.ballast.platform.security;

import dev.ballast.platform.store.Store;
import jakarta.servlet.http.HttpServletRequest;
import java.time.Clock;
import java.time.Instant;
import java.util.Optional;
import org.springframework.http.ResponseCookie;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;

/** The browsers that are signed in to the console. Each has a row, so that signing out ends every copy of its cookie. */
@Component
class SignIns {
    private final SecurityProperties settings;
    private final JdbcClient jdbc;
    private final Store store;
    private final Clock clock;

    SignIns(SecurityProperties settings, JdbcClient jdbc, Store store, Clock clock) {
        this.settings = settings;
        this.jdbc = jdbc;
        this.store = store;
        this.clock = clock;
    }

    ResponseCookie begin(String token, HttpServletRequest request) {
        Instant now = clock.instant();
        SignInCookie cookie = SignInCookie.sign(token, now.plus(settings.signInLifetime()));
        jdbc.sql("delete from sign_in where expiry <= ?")
                .param(now.getEpochSecond())
                .update();
        jdbc.sql("insert into sign_in (id, expiry) values (?, ?)")
                .params(cookie.id(), cookie.expiry())
                .update();
        return cookie.header(settings.signInLifetime(), request.isSecure());
    }

    ResponseCookie end(HttpServletRequest request) {
        if (recall(request).isPresent()) {
            jdbc.sql("delete from sign_in where id = ?").param(idOf(request)).update();
            store.sync();
        }
        return SignInCookie.cleared(request.isSecure());
    }

    /** By the cookie's signature alone, so perhaps one that has signed out. */
    Optional<Caller> recall(HttpServletRequest request) {
        return SignInCookie.of(request).flatMap(cookie -> cookie.signer(settings, clock.instant()));
    }

    Optional<Caller> identify(HttpServletRequest request) {
        return recall(request)
                .filter(caller -> jdbc.sql("select count(*) from sign_in where id = ?")
                                .param(idOf(request))
                                .query(Integer.class)
                                .single()
                        > 0);
    }

    private static String idOf(HttpServletRequest request) {
        return SignInCookie.of(request).orElseThrow().id();
    }
}

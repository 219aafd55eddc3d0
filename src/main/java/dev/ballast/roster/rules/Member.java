package dev.ballast.roster.rules;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ballast.platform.Refusal;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One name in a roster. It outlives its process, so that a member that returns gets its place back.
 *
 * @param superseded the latest of its earlier incarnations
 * @param ticket rises with each arrival in the roster
 * @param position in its role's list, in the last generation that it was part of
 * @param since when it arrived or went
 * @param special its protocol, unless that is the usual one
 */
public record Member(
        String name,
        Registration registration,
        @Nullable String incarnation,
        List<String> superseded,
        MemberState state,
        long ticket,
        @Nullable Integer position,
        Instant since,
        List<String> warnings,
        @JsonProperty("launch") @Nullable Protocol special) {

    private static final int SUPERSEDED_KEPT = 32;

    static Member arriving(Applicant applicant, @Nullable Member before, long ticket, Instant now) {
        String incarnation = applicant.incarnation();
        List<String> superseded = List.of();
        Integer position = null;
        if (before != null) {
            incarnation = incarnation == null ? before.incarnation : incarnation;
            superseded = before.incarnation == null || before.incarnation.equals(incarnation)
                    ? before.superseded
                    : Stream.concat(Stream.of(before.incarnation), before.superseded.stream())
                            .limit(SUPERSEDED_KEPT)
                            .toList();
            position = before.role() == applicant.registration().role() ? before.position : null;
        }
        return new Member(
                applicant.name(),
                applicant.registration(),
                incarnation,
                superseded,
                MemberState.WAITING,
                ticket,
                position,
                now,
                applicant.warnings(),
                applicant.special());
    }

    public Protocol protocol() {
        return requireNonNullElse(special, Protocol.USUAL);
    }

    public Role role() {
        return registration.role();
    }

    public Endpoint endpoint() {
        return registration.endpoint();
    }

    public boolean present() {
        return state.present();
    }

    /** A caller that gives no incarnation is taken for the present one. */
    public boolean runsAs(@Nullable String caller) {
        return caller == null || caller.equals(incarnation);
    }

    public void requireIncarnation(@Nullable String caller) {
        if (!runsAs(caller)) {
            throw supersededRefusal(caller);
        }
    }

    Refusal supersededRefusal(@Nullable String caller) {
        return Refusal.conflict(
                        "incarnation '%s' of member %s was superseded by a process at %s; stop this one, or give it a name of its own",
                        caller, name, endpoint())
                .with("superseded", true);
    }

    public Member in(MemberState next) {
        return new Member(
                name, registration, incarnation, superseded, next, ticket, position, since, warnings, special);
    }

    Member seatedAt(int seat) {
        return new Member(
                name,
                registration,
                incarnation,
                superseded,
                MemberState.ASSIGNED,
                ticket,
                seat,
                since,
                warnings,
                special);
    }

    Member gone(MemberState how, Instant now) {
        return new Member(name, registration, incarnation, superseded, how, ticket, position, now, warnings, special);
    }

    Member with(Protocol latest) {
        return new Member(
                name, registration, incarnation, superseded, state, ticket, position, since, warnings, latest);
    }
}

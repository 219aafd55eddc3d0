package dev.ballast.roster.rules.members;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.supervision.FailureReport;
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
        Health health,
        @JsonProperty("launch") @Nullable Protocol special) {

    private static final int SUPERSEDED_KEPT = 32;

    /** The first release stored no health. */
    public Member {
        health = requireNonNullElse(health, Health.NEW);
    }

    public static Member arriving(Applicant applicant, @Nullable Member before, long ticket, Instant now) {
        String incarnation = applicant.incarnation();
        List<String> superseded = List.of();
        Integer position = null;
        Health.Exit exit = null;
        List<Instant> failures = List.of();
        if (before != null) {
            exit = before.runsAs(incarnation) ? before.health.exit() : null;
            boolean sameHost = before.endpoint()
                    .machine()
                    .equals(applicant.registration().endpoint().machine());
            failures = sameHost ? before.health.failures() : failures;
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
                new Health(
                        applicant.confirms(),
                        false,
                        exit,
                        failures,
                        applicant.registration().launcher().checks() != Launcher.Checks.NEVER,
                        false,
                        null),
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

    /** Unlike a silent member, one that has ended comes back only as a new process. */
    public boolean hasEnded() {
        return state == MemberState.LEFT || state == MemberState.FINISHED;
    }

    public Launcher launcher() {
        return registration.launcher();
    }

    public boolean unchecked() {
        return health.unchecked() && present();
    }

    public boolean unconfirmed() {
        return health.unconfirmed() && present();
    }

    public boolean hasReported(FailureReport report) {
        Long last = health.exit() == null ? null : health.exit().sequence();
        return last != null && report.sequence() != null && report.sequence() <= last;
    }

    public @Nullable Integer exitStatus() {
        return health.exit() == null ? null : health.exit().status();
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
                name, registration, incarnation, superseded, next, ticket, position, since, warnings, health, special);
    }

    public Member seatedAt(int seat) {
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
                health,
                special);
    }

    public Member gone(MemberState how, Instant now) {
        return new Member(
                name, registration, incarnation, superseded, how, ticket, position, now, warnings, health, special);
    }

    public Member with(Protocol latest) {
        return new Member(
                name, registration, incarnation, superseded, state, ticket, position, since, warnings, health, latest);
    }

    public Member with(Health latest) {
        return new Member(
                name, registration, incarnation, superseded, state, ticket, position, since, warnings, latest, special);
    }
}

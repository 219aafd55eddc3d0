package dev.ballast.roster.web;

import static java.util.Objects.requireNonNull;

import dev.ballast.roster.paddle.EnvWriter;
import dev.ballast.roster.rules.RosterMode;
import dev.ballast.roster.rules.RosterState;
import dev.ballast.roster.rules.generations.Generation;
import dev.ballast.roster.rules.generations.RoleView;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.progress.Pace;
import dev.ballast.roster.store.Snapshot;
import java.time.Instant;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the members of a roster are told, and what operators see of them. */
record MemberViews(String job, Snapshot snapshot) {
    MemberView view(String name) {
        Member member = snapshot.data().member(name);
        RoleView role = snapshot.roleOf(member);
        return new MemberView(
                name,
                member.state(),
                snapshot.data().generation().number(),
                snapshot.attendance().summary(),
                snapshot.data().settings().lease(),
                snapshot.data().settings().hangTimeout(),
                snapshot.data().run().lastFullRestart(),
                member.unchecked(),
                Stream.concat(member.warnings().stream(), snapshot.attendance().addressWarnings().stream())
                        .toList(),
                role,
                role == null || !member.protocol().staysInTouch() ? null : environmentOf(member));
    }

    MemberSummary summary(Member member, @Nullable Instant leaseEndsAt, @Nullable Pace pace) {
        RoleView role = snapshot.roleOf(member);
        Generation generation = snapshot.data().generation();
        RoleView last = snapshot.data().state() == RosterState.FINISHED && generation.includes(member)
                ? snapshot.lineup().view(member.role(), requireNonNull(member.position()))
                : role;
        String rack = member.registration().rack();
        return new MemberSummary(
                member.name(),
                member.state(),
                member.role(),
                last == null ? null : last.index(),
                last == null ? null : last.rank(),
                member.endpoint().toString(),
                rack.isEmpty() ? null : rack,
                !member.protocol().staysInTouch(),
                member.since(),
                role == null ? null : generation.formedAt(),
                role == null ? null : generation.replaced().get(member.name()),
                leaseEndsAt,
                member.exitStatus(),
                pace == null ? null : pace.step(),
                member.warnings());
    }

    private Map<String, String> environmentOf(Member member) {
        int position = requireNonNull(member.position());
        long generation = snapshot.data().generation().number();
        Map<String, String> env = snapshot.data().settings().mode() == RosterMode.COLLECTIVE
                ? EnvWriter.collective(snapshot.lineup(), position, job)
                : EnvWriter.parameterServer(
                        snapshot.lineup(),
                        member.role(),
                        position,
                        member.registration().device());
        String gloo = snapshot.data().settings().glooEndpoint();
        if (gloo != null) {
            env.putAll(EnvWriter.gloo(member.role(), gloo, job, generation));
        }
        env.put("BALLAST_JOB", job);
        env.put("BALLAST_MEMBER", member.name());
        env.put("BALLAST_GENERATION", String.valueOf(generation));
        return env;
    }
}

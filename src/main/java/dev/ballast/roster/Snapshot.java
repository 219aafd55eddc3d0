package dev.ballast.roster;

import static java.util.Objects.requireNonNull;

import dev.ballast.roster.paddle.EnvWriter;
import dev.ballast.roster.paddle.Lineup;
import dev.ballast.roster.paddle.RoleView;
import java.time.Instant;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;

/** A roster at one revision. It never changes, so all readers share it and what is worked out from it. */
final class Snapshot {
    private final String job;
    private final RosterStore.Head head;
    private final String headDocument;
    private final RosterData data;
    private final SingletonSupplier<Lineup> lineup;
    private final Attendance attendance;

    Snapshot(String job, RosterStore.Head head, String headDocument, RosterData data, Attendance attendance) {
        this.job = job;
        this.head = head;
        this.headDocument = headDocument;
        this.data = data;
        lineup = SingletonSupplier.of(() -> data.generation().lineup(data.spec().heterStages()));
        this.attendance = attendance;
    }

    RosterStore.Head head() {
        return head;
    }

    /** Every read asks this, so it compares the text as stored and parses nothing. */
    boolean hasHead(String document) {
        return headDocument.equals(document);
    }

    RosterData data() {
        return data;
    }

    Attendance attendance() {
        return attendance;
    }

    MemberView view(String name) {
        Member member = data.member(name);
        RoleView role = roleOf(member);
        return new MemberView(
                name,
                member.state(),
                data.generation().number(),
                attendance().summary(),
                data.spec().lease(),
                Stream.concat(member.warnings().stream(), attendance().addressWarnings().stream())
                        .toList(),
                role,
                role == null || member.launch() != null ? null : environmentOf(member));
    }

    MemberSummary summary(Member member, @Nullable Instant leaseEndsAt) {
        RoleView role = roleOf(member);
        String rack = member.registration().rack();
        return new MemberSummary(
                member.name(),
                member.state(),
                member.role(),
                role == null ? null : role.index(),
                role == null ? null : role.rank(),
                member.endpoint().toString(),
                rack.isEmpty() ? null : rack,
                member.launch() != null,
                member.since(),
                leaseEndsAt,
                member.warnings());
    }

    private @Nullable RoleView roleOf(Member member) {
        return member.state() == MemberState.ASSIGNED
                ? lineup.obtain().view(member.role(), requireNonNull(member.position()))
                : null;
    }

    private Map<String, String> environmentOf(Member member) {
        int position = requireNonNull(member.position());
        long generation = data.generation().number();
        Map<String, String> env = data.spec().mode() == RosterMode.COLLECTIVE
                ? EnvWriter.collective(lineup.obtain(), position)
                : EnvWriter.parameterServer(
                        lineup.obtain(),
                        member.role(),
                        position,
                        member.registration().device());
        String gloo = data.spec().glooEndpoint();
        if (gloo != null) {
            env.putAll(EnvWriter.gloo(member.role(), gloo, job, generation));
        }
        env.put("BALLAST_JOB", job);
        env.put("BALLAST_MEMBER", member.name());
        env.put("BALLAST_GENERATION", String.valueOf(generation));
        return env;
    }
}

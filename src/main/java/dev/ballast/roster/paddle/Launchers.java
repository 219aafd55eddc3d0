package dev.ballast.roster.paddle;

import dev.ballast.platform.Names;
import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.Roster;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.members.AddressWarnings;
import dev.ballast.roster.rules.members.Applicant;
import dev.ballast.roster.rules.members.Claim;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Launcher;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Registration;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.store.RosterProperties;
import dev.ballast.roster.store.RosterStore;
import dev.ballast.roster.store.RosterTimers;
import dev.ballast.roster.store.RosterWriter;
import dev.ballast.roster.store.Snapshot;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.springframework.stereotype.Service;

/**
 * Takes Paddle's launchers into a roster. A launcher stands for a node and is named after its
 * address, the only identity that outlives it. It calls until it has its peers and then never again, so a newcomer
 * means a rerun, and opens the next generation.
 */
@Service
public class Launchers {
    /** A request for the peers carries no identity, so the next generation must not open while this one is being fetched. */
    private static final Duration HANDOUT = Duration.ofSeconds(5);

    private final RosterStore store;
    private final RosterWriter writer;
    private final RosterTimers timers;
    private final RosterProperties properties;
    private final Clock clock;

    Launchers(RosterStore store, RosterWriter writer, RosterTimers timers, RosterProperties properties, Clock clock) {
        this.store = store;
        this.writer = writer;
        this.timers = timers;
        this.properties = properties;
        this.clock = clock;
    }

    /** Returns only if the launcher may go on to ask for {@link #peers}: it crashes on a generation that it is not part of. */
    public void announce(String job, LauncherCall call) {
        RosterData data = store.find(job).map(Snapshot::data).orElse(null);
        if (data == null || !isRoutine(data, call, clock.instant())) {
            AtomicReference<Refusal> refusal = new AtomicReference<>();
            data = writer.createOrChange(job, roster -> applyOrNote(roster, call, refusal))
                    .data();
            if (refusal.get() != null) {
                throw refusal.get();
            }
        }
        Member member = find(data, call.pod()).filter(Member::present).orElse(null);
        if (member != null) {
            timers.renew(RosterStore.scope(job), member, data.settings());
        }
        if (member == null || member.state() == MemberState.SPARE) {
            throw Refusal.unavailable("a full round is being handed out; ask again");
        }
        int declined = Launch.of(member).declinedSize();
        if (member.state() != MemberState.ASSIGNED
                && declined > 0
                && declined == data.settings().maxWorkers()) {
            throw Refusal.conflict(
                    "launcher %s belongs to an earlier round of %d; restart it, or declare its --nnodes",
                    member.name(), declined);
        }
    }

    /** The launchers' values in rank order, or nothing until the generation has formed. */
    public List<String> peers(String job) {
        return store.find(job).map(Snapshot::data).filter(data -> data.state().hasGeneration()).stream()
                .flatMap(data -> data.generation().names(Role.WORKER).stream().map(data.members()::get))
                .filter(member -> member != null && member.protocol() instanceof Launch)
                .map(member -> Launch.of(member).value())
                .toList();
    }

    /** Whether the call is one of the many that need no write. */
    private static boolean isRoutine(RosterData data, LauncherCall call, Instant now) {
        Member member = find(data, call.pod()).filter(Member::present).orElse(null);
        if (member != null && member.state() == MemberState.WAITING) {
            boolean full = data.settings().declared()
                    && data.members().values().stream().filter(Member::present).count()
                            >= data.settings().maxWorkers();
            return !(full && Launch.of(member).needsRefresh(now));
        }
        boolean known = member != null
                && member.state() == MemberState.ASSIGNED
                && Launch.of(member).declinedSize() > 0;
        return known || handingOut(data, now);
    }

    /** A launcher shows no reply to its user, so the roster's status must. */
    private void applyOrNote(Roster roster, LauncherCall call, AtomicReference<Refusal> refused) {
        try {
            apply(roster, call);
        } catch (Refusal refusal) {
            roster.noteRefusal("a launcher on " + call.endpoint().host() + " was refused: " + refusal.getMessage());
            refused.set(refusal);
        }
    }

    private void apply(Roster roster, LauncherCall call) {
        RosterData data = roster.data();
        Instant now = roster.now();
        Member member = find(data, call.pod()).orElse(null);
        int lastSize = data.generation().of(Role.WORKER).size();
        if (isRoutine(data, call, now)) {
            return;
        }
        if (member != null && member.state() == MemberState.ASSIGNED) {
            roster.update(member, new Launch(call.value(), now, lastSize));
            return;
        }
        if (data.state().hasGeneration() && data.quota().protocol() instanceof Launch) {
            roster.regroup(
                    data.generation().number(),
                    "a new launcher came from " + call.endpoint().host());
        }
        if (member != null && member.present()) {
            roster.update(
                    member.in(MemberState.WAITING),
                    new Launch(call.value(), now, Launch.of(member).declinedSize()));
            return;
        }
        boolean ofEarlierGeneration = member == null
                ? data.members().values().stream()
                        .anyMatch(other -> other.superseded().contains(call.pod()))
                : member.state() == MemberState.FINISHED && data.generation().includes(member);
        Registration registration = new Registration(
                Role.WORKER,
                call.endpoint(),
                call.rank(),
                "",
                "cpu",
                List.of(Claim.of("--run_mode", call.mode().name())),
                Launcher.NONE);
        Applicant applicant = new Applicant(
                member == null ? freeName(data, call.endpoint()) : member.name(),
                registration,
                call.pod(),
                "its endpoint",
                "--rank",
                AddressWarnings.ofCaller(call.endpoint(), call.caller()),
                false,
                new Launch(call.value(), now, ofEarlierGeneration ? lastSize : 0));
        roster.join(applicant, believedSettings(data.settings(), call), properties.members());
    }

    private RosterSettings believedSettings(RosterSettings settings, LauncherCall call) {
        Integer nodes = call.nodes();
        if (nodes != null && (nodes < 1 || nodes > properties.members())) {
            throw Refusal.invalid(
                    "nnodes is %d; give 1 to %d, or raise ballast.roster.members", nodes, properties.members());
        }
        boolean sortIp = call.sortIp() || settings.sortIp();
        int size = nodes == null ? settings.maxWorkers() : nodes;
        return size == settings.maxWorkers() && sortIp == settings.sortIp()
                ? settings
                : settings.forLaunchers(call.mode(), size, sortIp);
    }

    private static boolean handingOut(RosterData data, Instant now) {
        return data.state().hasGeneration()
                && data.quota().protocol() instanceof Launch
                && now.isBefore(data.generation().formedAt().plus(HANDOUT));
    }

    private static Optional<Member> find(RosterData data, String pod) {
        return data.members().values().stream()
                .filter(member -> member.protocol() instanceof Launch && member.runsAs(pod))
                .findAny();
    }

    /** The host, or host@2 and so on when several launchers share it. */
    private static String freeName(RosterData data, Endpoint endpoint) {
        for (int slot = 1; ; slot++) {
            String name = Names.check("member", endpoint.machine() + (slot == 1 ? "" : "@" + slot));
            Member holder = data.members().get(name);
            if (holder == null || !holder.present()) {
                return name;
            }
        }
    }
}

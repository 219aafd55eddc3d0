package dev.ballast.roster.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.Documents;
import dev.ballast.roster.rules.generations.RoleView;
import dev.ballast.roster.rules.members.Applicant;
import dev.ballast.roster.rules.members.Attendance;
import dev.ballast.roster.rules.members.Departure;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Launcher;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.Registration;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.rules.progress.Progress;
import dev.ballast.roster.rules.supervision.FailureReport;
import dev.ballast.roster.store.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.function.Consumer;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/**
 * Drives the state machine with joins, deaths, restarts and requests that come late, twice or together. Between commits
 * the state passes through its stored form, as after a restart of Ballast.
 */
class RosterSimulationTest {
    private static final int STEPS = 500;
    private static final int NAMES = 10;
    private static final int MEMBER_LIMIT = 9;

    @Property(seed = "20", tries = 40)
    void noRankIsSharedAndNoGenerationGoesBack(@ForAll long seed) {
        Simulation simulation = new Simulation(new Random(seed));
        Judge judge = new Judge();
        for (int step = 0; step < STEPS; step++) {
            RosterData before = simulation.data;
            simulation.commit();
            judge.see(before, simulation.data);
        }
        assertThat(simulation.data.generation().number())
                .as("a run that forms few generations proves nothing")
                .isGreaterThan(5);
    }

    @Test
    void theJudgeCatchesASharedRankAndAGenerationGoingBack() {
        Simulation simulation = new Simulation(new Random(1));
        RosterData start = simulation.data;
        while (simulation.data.state() != RosterState.RUNNING
                || simulation.data.generation().of(Role.WORKER).size() < 2) {
            simulation.commit();
        }
        RosterData good = simulation.data;
        Map<String, Member> members = new HashMap<>(good.members());
        members.computeIfPresent(good.generation().names(Role.WORKER).get(1), (name, member) -> member.seatedAt(0));
        RosterData shared = new RosterData(good.settings(), good.phase(), good.generation(), members);
        new Judge().see(good, good);
        assertThatThrownBy(() -> new Judge().see(good, shared)).hasMessageContaining("one member a rank");
        assertThatThrownBy(() -> new Judge().see(good, start)).hasMessageContaining("generations only rise");
    }

    private static final class Simulation {
        private final Random random;
        private final List<Consumer<Roster>> sent = new ArrayList<>();
        private final int[] incarnations = new int[NAMES];
        private long booked;
        private RosterData data;
        private Instant now = Instant.EPOCH;

        Simulation(Random random) {
            this.random = random;
            data = RosterData.empty(settings(), now);
        }

        void commit() {
            now = now.plusSeconds(1);
            Roster roster = new Roster(data, generation -> Progress.NONE, now);
            for (int left = 1 + random.nextInt(3); left > 0; left--) {
                boolean retry = !sent.isEmpty() && random.nextInt(4) == 0;
                if (!retry) {
                    sent.add(request());
                }
                Map<String, Member> before = Map.copyOf(roster.data().members());
                try {
                    sent.get(sent.size() - 1 - (retry ? random.nextInt(Math.min(20, sent.size())) : 0))
                            .accept(roster);
                } catch (Refusal refusal) {
                    assertThat(roster.data().members())
                            .as("a refusal changes nothing")
                            .isEqualTo(before);
                }
            }
            roster.settle();
            roster.history()
                    .forEach(ended -> assertThat(ended.getKey().number())
                            .as("each generation is booked once, in order")
                            .isEqualTo(++booked));
            data = random.nextInt(10) == 0
                    ? Documents.read(Documents.write(roster.data()), RosterData.class)
                    : roster.data();
        }

        private Consumer<Roster> request() {
            int who = random.nextInt(NAMES);
            String name = "m" + who;
            long generation = data.generation().number();
            if (random.nextInt(4) == 0) {
                return recovery(name, who, generation);
            }
            int dice = random.nextInt(100);
            if (dice < 60) {
                incarnations[who] += dice < 35 ? 1 : 0;
                Applicant applicant = applicant(name, who);
                return roster -> roster.join(applicant, roster.data().settings(), MEMBER_LIMIT);
            }
            String incarnation = "i" + incarnations[who];
            RosterSettings resized = settings();
            if (dice < 72) {
                return roster -> roster.silence(List.of(name));
            } else if (dice < 82) {
                return roster -> roster.leave(name, incarnation, dice < 74 ? Departure.FINISHED : Departure.LEFT, null);
            } else if (dice < 91) {
                return Roster::endLastCall;
            } else if (dice < 96) {
                return roster -> roster.regroup(generation, "a worker failed");
            }
            return dice < 99 ? roster -> roster.declare(resized) : roster -> roster.close(generation, false);
        }

        private Consumer<Roster> recovery(String name, int who, long generation) {
            FailureReport report = new FailureReport(
                    generation,
                    (long) sent.size(),
                    1,
                    false,
                    random.nextBoolean() ? "Connection reset by peer" : "",
                    FailureReport.Next.values()[random.nextInt(3)],
                    1);
            int dice = random.nextInt(20);
            if (dice < 6) {
                return roster -> roster.fail(name, null, report);
            } else if (dice < 10) {
                return roster -> roster.confirm(name);
            }
            return dice < 16 ? Roster::endRollCall : roster -> roster.cordon("host" + who / 2, dice == 16);
        }

        private Applicant applicant(String name, int who) {
            Endpoint endpoint =
                    Endpoint.parse("test", "host" + who / 2 + ":" + (1 + (who + incarnations[who] / 4) % 3));
            Integer wanted = who == NAMES - 1 ? (Integer) (incarnations[who] % 4) : null;
            Registration registration = new Registration(
                    who < 3 ? Role.SERVER : Role.WORKER, endpoint, wanted, "", "cpu", List.of(), Launcher.NONE);
            return new Applicant(
                    name, registration, "i" + incarnations[who], "endpoint", "index", List.of(), who % 3 == 0, null);
        }

        private RosterSettings settings() {
            int least = 1 + random.nextInt(2);
            return new RosterSettings(
                    RosterMode.PS,
                    least,
                    least + random.nextInt(4),
                    1,
                    0,
                    List.of(),
                    0,
                    Duration.ofSeconds(30),
                    Duration.ofSeconds(60),
                    null,
                    List.of(),
                    1,
                    false,
                    null,
                    null,
                    null,
                    null,
                    0);
        }
    }

    /** Judges by what members would be told. */
    private static final class Judge {
        private final Map<Long, Map<Integer, String>> told = new HashMap<>();

        void see(RosterData before, RosterData after) {
            long generation = after.generation().number();
            assertThat(generation)
                    .as("generations only rise")
                    .isGreaterThanOrEqualTo(before.generation().number());
            Snapshot snapshot = new Snapshot(null, null, after, new Attendance(after));
            Map<Integer, String> holders = told.computeIfAbsent(generation, number -> new HashMap<>());
            int assigned = 0;
            for (Member member : after.members().values()) {
                RoleView role = snapshot.roleOf(member);
                if (role != null) {
                    assigned++;
                    String process = member.name() + "/" + member.incarnation() + " of " + role.size() + " at "
                            + role.endpoint();
                    assertThat(holders.computeIfAbsent(role.rank(), rank -> process))
                            .as("one member a rank")
                            .isEqualTo(process);
                    assertThat(role.endpoint()).isEqualTo(member.endpoint().toString());
                    assertThat(role.workerNum())
                            .isBetween(
                                    after.settings().minWorkers(),
                                    after.settings().maxWorkers());
                    assertThat(member.registration().wanted())
                            .as("a wanted index is honoured")
                            .isIn(null, role.index());
                    assertMovedOnlyIfForced(before, after, member);
                }
            }
            if (after.state() == RosterState.RUNNING) {
                assertThat(assigned)
                        .as("no rank is empty")
                        .isEqualTo(after.generation().of(Role.WORKER).size() + 1);
            } else if (after.state() == RosterState.FORMING) {
                assertThat(assigned).isZero();
                assertThat(after.phase().lastCall()
                                || after.run().suspect() != null
                                || !snapshot.attendance().missing().isEmpty())
                        .as("a wait has a deadline or names who is missing")
                        .isTrue();
            }
        }

        private static void assertMovedOnlyIfForced(RosterData before, RosterData after, Member member) {
            int held = before.generation().names(member.role()).indexOf(member.name());
            List<String> row = after.generation().names(member.role());
            Member old = before.members().get(member.name());
            boolean remembered = old != null
                    && Objects.equals(old.position(), held)
                    && (old.present() || before.members().size() < MEMBER_LIMIT);
            if (remembered
                    && held < row.size()
                    && held != member.position()
                    && member.registration().wanted() == null) {
                assertThat(after.members().get(row.get(held)).registration().wanted())
                        .as("the fewest ranks change")
                        .isEqualTo(held);
            }
        }
    }
}

package dev.ballast.roster.rules.generations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Launcher;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Registration;
import dev.ballast.roster.rules.members.Role;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class SeatingTest {
    private static Member member(String endpoint, String rack, Integer wanted, Integer held) {
        Registration registration = new Registration(
                Role.WORKER, Endpoint.parse("test", endpoint), wanted, rack, "cpu", List.of(), Launcher.NONE);
        return new Member(
                endpoint,
                registration,
                null,
                List.of(),
                MemberState.WAITING,
                0,
                held,
                Instant.EPOCH,
                List.of(),
                null,
                null);
    }

    private static Member held(String endpoint, Integer held) {
        return member(endpoint, "", null, held);
    }

    private static String order(Member... members) {
        return Seating.arrange(List.of(members)).stream().map(Member::name).collect(Collectors.joining(" "));
    }

    @Test
    void numbersInHostsSortAsNumbers() {
        assertThat(order(held("n10:1", null), held("n9:2", null), held("n9:1", null)))
                .isEqualTo("n9:1 n9:2 n10:1");
    }

    @Test
    void aWantedIndexOutranksAHeldOne() {
        assertThat(order(held("a:1", 0), held("b:1", 1), member("c:1", "", 0, null)))
                .isEqualTo("c:1 b:1 a:1");
    }

    @Test
    void aHostTakesTheGapThatHoldsIt() {
        assertThat(order(held("x:1", 1), held("y:1", 4), held("a:1", null), held("a:2", null), held("b:1", null)))
                .isEqualTo("b:1 x:1 a:1 a:2 y:1");
    }

    @Test
    void aNewcomerSitsBesideItsHostOrItsRack() {
        assertThat(order(held("x:1", 1), held("a:1", 2), held("a:2", null), held("z:1", null)))
                .isEqualTo("z:1 x:1 a:1 a:2");
        assertThat(order(
                        member("x:1", "r2", null, 1),
                        member("y:1", "r1", null, 2),
                        member("a:1", "r1", null, null),
                        member("b:1", "r2", null, null)))
                .isEqualTo("b:1 x:1 y:1 a:1");
    }

    @Property(seed = "4", tries = 100)
    void hostsAndRacksAreAdjacentInAFirstGeneration(@ForAll long seed) {
        Random random = new Random(seed);
        List<Member> members = IntStream.rangeClosed(1, 30)
                .mapToObj(port -> {
                    int host = random.nextInt(9);
                    return member("h" + host + ":" + port, "rack" + host % 3, null, null);
                })
                .toList();
        List<Member> seated = Seating.arrange(members);
        assertThat(seated).containsExactlyInAnyOrderElementsOf(members);
        assertAdjacent(seated.stream().map(member -> member.endpoint().host()).toList());
        assertAdjacent(
                seated.stream().map(member -> member.registration().rack()).toList());
    }

    private static void assertAdjacent(List<String> labels) {
        for (String label : labels) {
            assertThat(labels.subList(labels.indexOf(label), labels.lastIndexOf(label) + 1))
                    .containsOnly(label);
        }
    }
}

package dev.ballast.proof;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.proof.Fact.Claim;
import dev.ballast.proof.Fact.Cut;
import dev.ballast.proof.Fact.Kill;
import dev.ballast.proof.Fact.Reading;
import dev.ballast.proof.Fact.Surprise;
import dev.ballast.proof.Fact.Tally;
import dev.ballast.proof.Fact.Write;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class JudgeTest {
    private static final List<Fact> SOUND = List.of(
            new Write("loads", "a", true, 10),
            new Kill("server", 20),
            new Cut("POST /loads"),
            new Write("loads", "b", true, 30),
            new Tally("loads", "a", 1),
            new Tally("loads", "b", 1),
            new Claim("rank 0 of generation 1", "ann"),
            new Claim("rank 0 of generation 1", "ann"),
            new Reading("the version", 5, 10, 15));

    @Test
    void aSoundRunPasses() {
        assertThat(soundWith()).isEmpty();
    }

    @Test
    void anAcknowledgedWriteCountsExactlyOnce() {
        Write write = new Write("loads", "c", true, 31);

        assertThat(soundWith(write)).containsExactly("loads c was acknowledged and lost");
        assertThat(soundWith(write, new Tally("loads", "c", 0))).containsExactly("loads c was acknowledged and lost");
        assertThat(soundWith(write, new Tally("loads", "c", 2))).containsExactly("loads c counted 2 times");
        assertThat(soundWith(new Tally("loads", "a", 1))).containsExactly("loads a counted 2 times");
    }

    @Test
    void aWriteOfUnknownOutcomeCountsAtMostOnce() {
        Write write = new Write("loads", "c", false, 31);

        assertThat(soundWith(write, new Tally("loads", "c", 0))).isEmpty();
        assertThat(soundWith(write, new Tally("loads", "c", 1))).isEmpty();
        assertThat(soundWith(write, new Tally("loads", "c", 2))).containsExactly("loads c counted 2 times");
    }

    @Test
    void nothingCountsThatNobodySent() {
        assertThat(soundWith(new Tally("results", "a", 1))).containsExactly("results a was never sent");
    }

    @Test
    void aRankIsNotGivenTwice() {
        assertThat(soundWith(new Claim("rank 0 of generation 1", "bob")))
                .containsExactly("rank 0 of generation 1 was both ann and bob");
    }

    @Test
    void aCounterMayOnlySeemToFallBetweenReadingsThatOverlap() {
        assertThat(soundWith(new Reading("the version", 4, 14, 40))).isEmpty();
        assertThat(soundWith(new Reading("the round", 4, 16, 40))).isEmpty();
        assertThat(soundWith(new Reading("the version", 4, 16, 40))).containsExactly("the version fell from 5 to 4");
    }

    @Test
    void anUnexpectedReplyFails() {
        assertThat(soundWith(new Surprise("a 500"))).containsExactly("a 500");
    }

    @Test
    void aRunThatProvesNothingFails() {
        assertThat(soundWith(new Kill("server", 40), new Write("loads", "c", false, 50)))
                .containsExactly("no write to loads was acknowledged after 2 kills");
        assertThat(new Judge(SOUND, Set.of("results")).violations()).hasSize(2);
        for (Class<?> missing : List.of(Kill.class, Cut.class)) {
            List<Fact> facts =
                    SOUND.stream().filter(fact -> !missing.isInstance(fact)).toList();
            assertThat(new Judge(facts, Set.of("loads")).violations()).containsExactly("no kill cut a request");
        }
    }

    private static List<String> soundWith(Fact... more) {
        return new Judge(Stream.concat(SOUND.stream(), Stream.of(more)).toList(), Set.of("loads")).violations();
    }
}

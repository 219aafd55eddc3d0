package dev.ballast.roster.paddle;

import dev.ballast.platform.Words;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import dev.ballast.roster.rules.members.Protocol;
import dev.ballast.roster.rules.members.Role;
import dev.ballast.roster.store.StoredProtocol;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.springframework.stereotype.Component;

/**
 * How a Paddle launcher takes part in a roster. It stands for a node, so it counts as one worker and brings its own
 * servers, and it accepts no generation that is smaller than its --nnodes.
 *
 * @param value its description of its node, which it must get back character for character
 * @param heardAt the last call that was stored
 * @param declinedSize the size of a generation that it was given and still asked again, or 0
 */
record Launch(String value, Instant heardAt, int declinedSize) implements Protocol {
    /** A waiting launcher calls twice a second. One that is handed out as a peer while dead hangs all the others. */
    private static final Duration FRESH = Duration.ofSeconds(5);

    /** Short, so that a dead launcher's name and rank are soon free for its successor. */
    private static final Duration LEASE = Duration.ofSeconds(15);

    static Launch of(Member launcher) {
        return (Launch) launcher.protocol();
    }

    boolean needsRefresh(Instant now) {
        return now.isAfter(heardAt.plus(FRESH.dividedBy(2)));
    }

    @Override
    public String noun(Role role) {
        return "launcher";
    }

    @Override
    public int least(RosterSettings settings, Role role) {
        return most(settings, role);
    }

    @Override
    public int most(RosterSettings settings, Role role) {
        return role == Role.WORKER ? settings.maxWorkers() : 0;
    }

    @Override
    public boolean isReady(RosterSettings settings, Instant now) {
        return !declines(settings) && now.isBefore(heardAt.plus(FRESH));
    }

    @Override
    public boolean declines(RosterSettings settings) {
        return declinedSize > 0 && declinedSize == settings.maxWorkers();
    }

    @Override
    public boolean staysInTouch() {
        return false;
    }

    @Override
    public Duration lease(RosterSettings settings, MemberState state) {
        return state == MemberState.ASSIGNED ? Duration.ZERO : LEASE;
    }

    @Override
    public List<String> concerns(String job, RosterData roster) {
        List<String> concerns = new ArrayList<>();
        RosterSettings settings = roster.settings();
        if (!settings.declared()) {
            concerns.add(
                    ("the number of nodes is not declared, and Paddle's launcher never sends it; PUT /api/v1/jobs/%s/roster"
                                    + " with {\"maxWorkers\": N}, or launch with --master HOST:PORT/nnodes=N")
                            .formatted(job));
        }
        List<String> declining = roster.members().values().stream()
                .filter(member -> member.present() && member.protocol().declines(settings))
                .map(Member::name)
                .sorted()
                .toList();
        if (!declining.isEmpty()) {
            concerns.add(
                    "%s asked again after a round of %d was ready: either --nnodes differs, and the roster needs that size, or it missed its round and needs a restart"
                            .formatted(Words.naming("launcher", declining), settings.maxWorkers()));
        }
        if (job.equals("default")) {
            concerns.add(
                    "all launchers without --job_id meet in this job, whichever job they belong to; give each job an id");
        }
        return concerns;
    }

    /** Tells the store that a member's stored protocol is this one. */
    @Component
    static class Stored implements StoredProtocol {
        @Override
        public Class<Launch> type() {
            return Launch.class;
        }
    }
}

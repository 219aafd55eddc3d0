package dev.ballast.roster.store;

import static java.util.Objects.requireNonNull;

import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.generations.Lineup;
import dev.ballast.roster.rules.generations.LiveGeneration;
import dev.ballast.roster.rules.generations.RoleView;
import dev.ballast.roster.rules.members.Attendance;
import dev.ballast.roster.rules.members.Member;
import dev.ballast.roster.rules.members.MemberState;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;

/** A roster at one revision. It never changes, so all readers share it and what is worked out from it. */
public final class Snapshot {

    private final RosterStore.Head head;
    private final String headDocument;
    private final RosterData data;
    private final SingletonSupplier<Lineup> lineup;
    private final Attendance attendance;

    public Snapshot(RosterStore.Head head, String headDocument, RosterData data, Attendance attendance) {

        this.head = head;
        this.headDocument = headDocument;
        this.data = data;
        lineup = SingletonSupplier.of(
                () -> data.generation().lineup(data.settings().heterStages()));
        this.attendance = attendance;
    }

    RosterStore.Head head() {
        return head;
    }

    /** Every read asks this, so it compares the text as stored and parses nothing. */
    boolean hasHead(String document) {
        return headDocument.equals(document);
    }

    public RosterData data() {
        return data;
    }

    public Attendance attendance() {
        return attendance;
    }

    public @Nullable RoleView roleOf(Member member) {
        return member.state() == MemberState.ASSIGNED
                ? lineup().view(member.role(), requireNonNull(member.position()))
                : null;
    }

    public LiveGeneration generation() {
        return new LiveGeneration(data);
    }

    public Lineup lineup() {
        return lineup.obtain();
    }
}

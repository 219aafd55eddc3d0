package dev.ballast.experts.ranks;

import dev.ballast.experts.changes.Rearrangement;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Query;

interface AckRepository extends JpaRepository<RankAck, RankAck.Key> {
    @Query("from RankAck where id.rearrangement = ?1")
    List<RankAck> allOf(long rearrangement);

    @Query("select id.rankIndex from RankAck where id.rearrangement = ?1 and phase = STAGED order by id.rankIndex")
    List<Integer> stagedRanks(long rearrangement);

    @Query("select max(step) from RankAck where id.rearrangement = ?1")
    @Nullable
    Long latestStep(long rearrangement);

    default Optional<RankAck> of(Rearrangement change, int rank) {
        return findById(new RankAck.Key(change.id(), rank));
    }
}

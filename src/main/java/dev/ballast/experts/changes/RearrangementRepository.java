package dev.ballast.experts.changes;

import java.util.List;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;

interface RearrangementRepository extends JpaRepository<Rearrangement, Long> {
    List<Rearrangement> findByJobAndIdLessThanOrderByIdDesc(String job, long before, Limit limit);

    /** Spares the two that ranks may still ask about, and any that is under way. */
    @Modifying
    @NativeQuery("""
            delete from rearrangement
            where job = ?1 and id not in (?3, ?4) and state not in ('STAGING', 'SWITCHING') and id <=
                (select id from rearrangement where job = ?1 order by id desc offset ?2 rows fetch first row only)
            """)
    void deleteAllButNewest(String job, int kept, long live, long latest);
}

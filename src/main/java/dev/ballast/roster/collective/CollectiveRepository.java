package dev.ballast.roster.collective;

import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;

interface CollectiveRepository extends JpaRepository<Collective, Long> {
    Optional<Collective> findByJobAndGenerationAndMemberGroupAndName(
            String job, long generation, CollectiveGroup group, String name);

    List<Collective> findByJobAndGenerationAndStateOrderById(String job, long generation, CollectiveState state);

    List<Collective> findByJobAndIdLessThanOrderByIdDesc(String job, long before, Limit limit);

    default Optional<Collective> find(Collective.Key key) {
        return findByJobAndGenerationAndMemberGroupAndName(key.job(), key.generation(), key.group(), key.name());
    }

    default List<Collective> waiting(String job, long generation) {
        return findByJobAndGenerationAndStateOrderById(job, generation, CollectiveState.WAITING);
    }

    @Modifying
    @NativeQuery("""
            delete from collective where job = ?1 and state <> 'WAITING'
            and id <= (select id from collective where job = ?1 order by id desc offset ?2 rows fetch first 1 row only)
            """)
    void deleteEndedButNewest(String job, int kept);
}

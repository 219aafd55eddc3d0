package dev.ballast.job;

import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;

interface JobTokenRepository extends JpaRepository<JobToken, Long> {
    Optional<JobToken> findByHash(String hash);

    Optional<JobToken> findByJobAndId(String job, long id);

    List<JobToken> findByJobAndIdLessThanOrderByIdDesc(String job, long before, Limit limit);

    int countByJob(String job);

    @Modifying
    @Query("delete from JobToken where job = :job and id = :id")
    int revoke(String job, long id);
}

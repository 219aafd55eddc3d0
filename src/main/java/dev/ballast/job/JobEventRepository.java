package dev.ballast.job;

import java.util.List;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.Query;

interface JobEventRepository extends JpaRepository<JobEvent, Long> {
    List<JobEvent> findByJobAndIdLessThanOrderByIdDesc(String job, long before, Limit limit);

    @Query("select job from JobEvent group by job having count(*) > ?1")
    List<String> jobsWithMoreThan(long events);

    @Modifying
    @NativeQuery("""
            delete from job_event where job = ?1 and id <=
                (select id from job_event where job = ?1 order by id desc offset ?2 rows fetch first row only)
            """)
    int deleteAllButNewest(String job, int kept);
}

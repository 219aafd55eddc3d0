package dev.ballast.job;

import java.util.List;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.Query;

interface JobEventRepository extends JpaRepository<JobEvent, Long> {
    List<JobEvent> findByJobAndIdLessThanOrderByIdDesc(String job, long before, Limit limit);

    List<JobEvent> findByJobAndFeatureAndIdLessThanOrderByIdDesc(String job, String feature, long before, Limit limit);

    List<JobEvent> findByIdGreaterThanOrderById(long after, Limit limit);

    @Query("select id from JobEvent order by id desc")
    List<Long> newestIds(Limit limit);

    @Modifying
    @NativeQuery("""
            delete from job_event where job is null and id <=
                (select id from job_event where job is null order by id desc offset ?1 rows fetch first row only)
            """)
    int deleteOldDeletions(int kept);

    @Query("select job from JobEvent where job is not null group by job having count(*) > ?1")
    List<String> jobsWithMoreThan(long events);

    @Modifying
    @NativeQuery("""
            delete from job_event where job = ?1 and id <=
                (select id from job_event where job = ?1 order by id desc offset ?2 rows fetch first row only)
            """)
    int deleteAllButNewest(String job, int kept);
}

package dev.ballast.job;

import java.time.Instant;
import java.util.List;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.Query;

interface JobRepository extends JpaRepository<Job, String> {
    List<Job> findByNameGreaterThanOrderByName(String after, Limit limit);

    /** Not {@code save}, which would overwrite a job that another request has just created. */
    @Modifying
    @Query("insert into Job (name, description, createdAt, labels) values (?1, '', ?2, '{}')")
    void insert(String name, Instant createdAt);

    @Query("select name from Job")
    List<String> names();

    @NativeQuery("select feature from job_feature where job = ?1 order by feature")
    List<String> featuresOf(String job);

    @NativeQuery("select job from job_feature where feature = ?1")
    List<String> using(String feature);
}

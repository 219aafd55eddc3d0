package dev.ballast.experts.loads;

import java.util.List;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;

interface WindowRepository extends JpaRepository<LoadWindow, LoadWindow.Key> {
    @Query("from LoadWindow where id.job = ?1 and tokens > 0 order by id.number desc")
    List<LoadWindow> newestWithLoad(String job, Limit limit);

    @Modifying
    @Query("delete from LoadWindow where id.job = ?1 and id.number <= ?2")
    void deleteUpTo(String job, long number);
}

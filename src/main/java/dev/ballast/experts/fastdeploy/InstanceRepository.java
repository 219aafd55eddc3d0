package dev.ballast.experts.fastdeploy;

import dev.ballast.experts.model.ExpertJob;
import java.util.List;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Query;

interface InstanceRepository extends JpaRepository<Instance, Instance.Key> {
    @Query("from Instance where id.job = ?1 order by id.address")
    List<Instance> of(String job);

    /** What the coordinator would gather now. */
    default long[][] total(ExpertJob job) {
        long[][] total = new long[job.settings().layers()][job.settings().experts()];
        of(job.name()).forEach(instance -> instance.addCountersTo(total));
        return total;
    }
}

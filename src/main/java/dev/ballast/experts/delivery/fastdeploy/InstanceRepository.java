package dev.ballast.experts.delivery.fastdeploy;

import java.util.List;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Query;

interface InstanceRepository extends JpaRepository<Instance, Instance.Key> {
    @Query("from Instance where id.job = ?1 order by id.address")
    List<Instance> of(String job);
}

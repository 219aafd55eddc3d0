package dev.ballast.experts.model;

import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;

interface PlacementRepository extends JpaRepository<PlacementVersion, PlacementVersion.Key> {
    @Modifying
    @Query("delete from PlacementVersion where id.job = ?1 and id.version <= ?2")
    void deleteUpTo(String job, long version);
}

package dev.ballast.binding;

import jakarta.persistence.LockModeType;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;

interface HostRepository extends JpaRepository<Host, String> {
    List<Host> findByNameGreaterThanOrderByName(String after, Limit limit);

    /** A host's ranks all report at once, and take turns on its row. */
    @org.springframework.data.jpa.repository.Lock(LockModeType.PESSIMISTIC_WRITE)
    Optional<Host> findLockedByName(String name);

    /** Not {@code save}, which would overwrite a host that another rank has just added. */
    @Modifying
    @Query("insert into Host (name, topology, bindings, reportedAt) values (?1, '{}', '[]', ?2)")
    void insert(String name, Instant now);

    @Query("select name from Host order by reportedAt")
    List<String> stalest(Limit limit);

    @Modifying
    @Query("delete from Host where name = ?1")
    int deleteNamed(String name);

    @Modifying
    @Query("delete from Host where reportedAt < ?1")
    int deleteSilentSince(Instant time);
}

package dev.ballast.roster.paddle.wire;

import java.util.List;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.Query;

interface GlooAddressRepository extends JpaRepository<GlooAddress, GlooAddress.Key> {

    /** An address without its content. */
    record Presence(String scope, int rank, int bytes, boolean done) {}

    @NativeQuery("select scope, member_rank, cast(octet_length(content) as int), done from gloo_address where job = ?1")
    List<Presence> presence(String job);

    @Modifying(clearAutomatically = true)
    @Query("delete from GlooAddress a where a.id.job = ?1 and a.id.scope = ?2 and a.done")
    void deleteDone(String job, String scope);

    @Modifying
    @Query("delete from GlooAddress a where a.id.job = ?1 and a.id.scope in ?2")
    void deleteScopes(String job, List<String> scopes);
}

package dev.ballast.federation.store;

import dev.ballast.federation.rules.Round;
import dev.ballast.federation.rules.RoundState;
import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;

public interface RoundRepository extends JpaRepository<Round, RoundKey> {
    List<Round> findByJobAndNumberLessThanOrderByNumberDesc(String job, int before, Limit limit);

    Optional<Round> findFirstByJobAndStateOrderByNumberDesc(String job, RoundState state);
}

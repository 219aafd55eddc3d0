package dev.ballast.federation;

import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Limit;
import org.springframework.data.jpa.repository.JpaRepository;

interface RoundRepository extends JpaRepository<Round, Round.Key> {
    List<Round> findByJobAndNumberLessThanOrderByNumberDesc(String job, int before, Limit limit);

    Optional<Round> findFirstByJobAndStateOrderByNumberDesc(String job, RoundState state);
}

package dev.ballast.federation.store;

import dev.ballast.federation.rules.Federation;
import org.springframework.data.jpa.repository.JpaRepository;

public interface FederationRepository extends JpaRepository<Federation, String> {}

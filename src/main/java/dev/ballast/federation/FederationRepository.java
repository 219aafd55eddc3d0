package dev.ballast.federation;

import org.springframework.data.jpa.repository.JpaRepository;

interface FederationRepository extends JpaRepository<Federation, String> {}

package dev.ballast.experts.changes;

import org.springframework.data.jpa.repository.JpaRepository;

interface PlanRepository extends JpaRepository<RearrangementPlan, Long> {}

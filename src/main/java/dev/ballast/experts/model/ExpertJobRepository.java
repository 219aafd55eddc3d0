package dev.ballast.experts.model;

import org.springframework.data.jpa.repository.JpaRepository;

interface ExpertJobRepository extends JpaRepository<ExpertJob, String> {}

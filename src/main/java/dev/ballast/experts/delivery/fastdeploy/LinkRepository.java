package dev.ballast.experts.delivery.fastdeploy;

import dev.ballast.experts.rules.ExpertJob;
import dev.ballast.platform.Refusal;
import org.springframework.data.jpa.repository.JpaRepository;

interface LinkRepository extends JpaRepository<Link, String> {
    default Link of(ExpertJob job) {
        return findById(job.name())
                .orElseThrow(() -> Refusal.conflict(
                        "job '%s' has no FastDeploy addresses; give them with PUT /api/v1/jobs/%s/experts/fastdeploy",
                        job.name(), job.name()));
    }
}

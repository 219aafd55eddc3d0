package dev.ballast.experts.delivery.fastdeploy;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Map;

/** FastDeploy's own counters since its last switch or clear, as `[layer][expert]`. It plans from the total. */
@Schema(name = "FastDeployStatistics")
record Statistics(long[][] total, Map<String, long[][]> instances) {}

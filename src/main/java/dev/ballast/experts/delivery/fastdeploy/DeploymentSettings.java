package dev.ballast.experts.delivery.fastdeploy;

import java.time.Duration;
import java.util.List;

/** Where a deployment is and how it is set up. The first instance coordinates the rounds. */
public record DeploymentSettings(
        List<String> instances,
        SplitRole role,
        boolean cordon,
        boolean holdSwitch,
        boolean balanceIntraNode,
        Duration pollInterval) {
    /** FastDeploy's {@code splitwise_role}. */
    public enum SplitRole {
        MIXED,
        PREFILL,
        DECODE
    }

    String coordinator() {
        return instances.get(0);
    }

    boolean needsSwitchCall() {
        return role == SplitRole.PREFILL && cordon;
    }
}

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
        Duration pollInterval,
        boolean safetensors) {
    /** FastDeploy's {@code splitwise_role}. */
    public enum SplitRole {
        MIXED,
        PREFILL,
        DECODE
    }

    /** FastDeploy's default {@code redundant_expert_ip_shm_size}. */
    private static final int ADDRESS_LIST_BYTES = 1024;

    boolean hasLongAddressList() {
        return addressListBytes() > ADDRESS_LIST_BYTES;
    }

    String addressListAdvice() {
        return "its redundant_expert_ip_shm_size must be %d or more for these addresses".formatted(addressListBytes());
    }

    private int addressListBytes() {
        return String.join(";", instances).length();
    }

    String coordinator() {
        return instances.get(0);
    }

    boolean needsSwitchCall() {
        return role == SplitRole.PREFILL && cordon;
    }
}

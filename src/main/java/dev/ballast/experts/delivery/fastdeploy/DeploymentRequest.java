package dev.ballast.experts.delivery.fastdeploy;

import static java.util.Objects.requireNonNullElse;

import dev.ballast.platform.Durations;
import dev.ballast.platform.Refusal;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.constraints.NotEmpty;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A FastDeploy deployment for Ballast to drive. */
record DeploymentRequest(
        @Schema(
                description =
                        "One `host:port` for each data-parallel rank. The first coordinates, and must hold global rank 0")
        @NotEmpty
        List<String> instances,

        @Schema(description = "`redundant_expert_api_user`", accessMode = Schema.AccessMode.WRITE_ONLY) @Nullable
        String user,

        @Schema(
                description = "`redundant_expert_api_password`. It is stored, and so is in backups",
                accessMode = Schema.AccessMode.WRITE_ONLY)
        @Nullable
        String password,

        @Schema(
                description =
                        "In place of `password`: the variable that holds it on every server. Its name starts with `FASTDEPLOY_`",
                accessMode = Schema.AccessMode.WRITE_ONLY)
        @Nullable
        String passwordVariable,

        @Schema(
                description =
                        "Whether `model_use_safetensors` is on in every instance. Until this is true, nothing is triggered: FastDeploy would switch its tables without the weights")
        @Nullable
        Boolean safetensors,

        @Schema(description = "`splitwise_role`; `MIXED` by default")
        DeploymentSettings.@Nullable SplitRole role,

        @Schema(description = "`redundant_expert_enable_schedule_cordon`; true by default") @Nullable
        Boolean cordon,

        @Schema(
                description =
                        "Hold a prefill deployment's switch call until it is released, so that traffic can be drained first")
        @Nullable
        Boolean holdSwitch,

        @Schema(description = "Whether `redundant_expert_eplb_strategy` is `balance_intra_node`") @Nullable
        Boolean balanceIntraNode,

        @Schema(description = "How often to read the statistics; 10s by default, as FastDeploy refreshes them")
        @Nullable
        Duration pollInterval) {

    private static final int MOST_INSTANCES = 1024;

    private static final Duration SHORTEST_INTERVAL = Duration.ofSeconds(1);
    private static final Duration DEFAULT_INTERVAL = Duration.ofSeconds(10);

    DeploymentSettings settings() {
        if (instances.size() > MOST_INSTANCES) {
            throw Refusal.invalid("instances has %d addresses; the limit is %d", instances.size(), MOST_INSTANCES);
        }
        Set<String> seen = new HashSet<>();
        for (String address : instances) {
            checkAddress(address);
            if (!seen.add(address)) {
                throw Refusal.invalid("instances names %s twice, so FastDeploy would count its tokens twice", address);
            }
        }
        Duration interval = requireNonNullElse(pollInterval, DEFAULT_INTERVAL);
        if (interval.compareTo(SHORTEST_INTERVAL) < 0) {
            throw Refusal.invalid("pollInterval is %s; it must be 1s or more", Durations.format(interval));
        }
        return new DeploymentSettings(
                instances,
                requireNonNullElse(role, DeploymentSettings.SplitRole.MIXED),
                !Boolean.FALSE.equals(cordon),
                Boolean.TRUE.equals(holdSwitch),
                Boolean.TRUE.equals(balanceIntraNode),
                interval,
                Boolean.TRUE.equals(safetensors));
    }

    Credentials credentials() {
        if (passwordVariable != null) {
            // Any other name could send one of the server's own secrets to these addresses.
            if (password != null || !passwordVariable.matches("FASTDEPLOY_\\w{1,100}")) {
                throw Refusal.invalid(
                        "passwordVariable must be a name that starts with FASTDEPLOY_, and come without password");
            }
            if (System.getenv(passwordVariable) == null) {
                throw Refusal.invalid(
                        "%s is not set in the server's environment; set it there, and restart", passwordVariable);
            }
        }
        return new Credentials(requireNonNullElse(user, ""), requireNonNullElse(password, ""), passwordVariable);
    }

    private static void checkAddress(String address) {
        // An address with an @ may hold credentials, which must not be echoed.
        String shown = address.substring(address.lastIndexOf('@') + 1);
        Refusal refusal =
                Refusal.invalid("instance '%.100s' must be a plain host:port, with no scheme, user or path", shown);
        try {
            URI uri = new URI("http://" + address);
            if (address.length() > 255
                    || uri.getPort() < 1
                    || uri.getPort() > 65_535
                    || !address.equals(uri.getHost() + ":" + uri.getPort())) {
                throw refusal;
            }
        } catch (URISyntaxException malformed) {
            throw refusal;
        }
    }

    @Override
    public String toString() {
        return "a FastDeploy deployment at " + instances;
    }
}

package dev.ballast.roster.paddle;

import dev.ballast.roster.rules.members.Role;

/** The names that Paddle's environment has for the roles. */
public final class RoleVariables {
    private RoleVariables() {}

    /** The role's value of TRAINING_ROLE. */
    static String trainingRole(Role role) {
        return switch (role) {
            case WORKER -> "TRAINER";
            case SERVER -> "PSERVER";
            case HETER_WORKER -> "HETER_TRAINER";
            case COORDINATOR -> "COORDINATOR";
        };
    }

    /** The variable that lists the role's endpoints. */
    public static String listVariable(Role role) {
        return switch (role) {
            case WORKER -> "PADDLE_TRAINER_ENDPOINTS";
            case SERVER -> "PADDLE_PSERVERS_IP_PORT_LIST";
            case HETER_WORKER -> "PADDLE_ALL_HETER_TRAINER_IP_PORT_LIST";
            case COORDINATOR -> "PADDLE_COORDINATOR_ENDPOINTS";
        };
    }
}

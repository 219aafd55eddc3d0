package dev.ballast.roster.paddle;

/** What a member does in its job. */
public enum Role {
    WORKER("TRAINER", "worker", "PADDLE_TRAINER_ENDPOINTS"),
    SERVER("PSERVER", "server", "PADDLE_PSERVERS_IP_PORT_LIST"),
    HETER_WORKER("HETER_TRAINER", "heter worker", "PADDLE_ALL_HETER_TRAINER_IP_PORT_LIST"),
    COORDINATOR("COORDINATOR", "coordinator", "PADDLE_COORDINATOR_ENDPOINTS");

    private final String trainingRole;
    private final String noun;
    private final String listVariable;

    Role(String trainingRole, String noun, String listVariable) {
        this.trainingRole = trainingRole;
        this.noun = noun;
        this.listVariable = listVariable;
    }

    /** Its value of TRAINING_ROLE. */
    String trainingRole() {
        return trainingRole;
    }

    public String noun() {
        return noun;
    }

    /** The variable that lists the endpoints of this role. */
    public String listVariable() {
        return listVariable;
    }
}

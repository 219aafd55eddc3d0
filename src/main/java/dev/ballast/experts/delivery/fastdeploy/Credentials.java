package dev.ballast.experts.delivery.fastdeploy;

/** FastDeploy wants them in every request's body. They go nowhere else. */
record Credentials(String user, String password) {
    /** For text from the other side, which might echo them. */
    String hideIn(String text) {
        return password.isEmpty() ? text : text.replace(password, "***");
    }

    @Override
    public String toString() {
        return "credentials";
    }
}

package dev.ballast.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import dev.ballast.testing.Tool;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Builds the Dockerfile with buildah, from base images made of this machine's JDK and Maven, and runs the result. */
class ImageIT {
    private static final String IMAGE = "localhost/ballast";
    private static final String TOKEN = "operator-token-of-the-test";
    private static final String QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

    @TempDir
    private static Path folder;

    private static String container;

    @BeforeAll
    static void build() {
        Tool.run(
                "bash",
                "src/test/resources/deployment/base-images.sh",
                folder.toString(),
                System.getProperty("java.home"));
        for (String base : List.of("build", "runtime")) {
            buildah("from", "--quiet", "--name", base, "scratch").succeeds();
            buildah("copy", "--quiet", base, folder.resolve(base).toString(), "/")
                    .succeeds();
            buildah(
                            "config",
                            "--env",
                            "PATH=/opt/java/bin:/opt/maven/bin:/usr/bin:/bin",
                            "--env",
                            "JAVA_HOME=/opt/java",
                            "--env",
                            "MAVEN_OPTS=" + QUICK_START,
                            base)
                    .succeeds();
            buildah("commit", "--quiet", "--rm", base, "localhost/" + base).succeeds();
        }
        buildah(
                        "build",
                        "--pull-never",
                        "--tag",
                        IMAGE,
                        "--build-arg",
                        "BUILD_IMAGE=localhost/build",
                        "--build-arg",
                        "RUNTIME_IMAGE=localhost/runtime",
                        "--build-arg",
                        "MAVEN_FLAGS=--offline -Dmaven.repo.local=/repository",
                        "--volume",
                        mavenRepository() + ":/repository:ro",
                        ".")
                .succeeds();
        container = buildah("from", "--quiet", "--pull-never", IMAGE).succeeds().strip();
    }

    @Test
    void itRunsAsAPlainUserAndLeavesTheBuildBehind() {
        assertThat(buildah("run", container, "--", "id", "-u").succeeds().strip())
                .isEqualTo("10001");
        buildah("run", container, "--", "sh", "-c", "test ! -e /build -a ! -e /opt/maven -a ! -w /app/ballast.jar")
                .succeeds();
    }

    @Test
    void itRefusesToServeWithoutAToken() {
        assertThat(serve().fails()).contains("BALLAST_SECURITY_OPERATOR_TOKEN");
    }

    @Test
    void withATokenItServesFromItsVolume() {
        int port = BallastProcess.freePort();
        Api api = new Api(port);

        try (Tool server = serve(
                "BALLAST_SECURITY_OPERATOR_TOKEN=" + TOKEN,
                "JAVA_TOOL_OPTIONS=" + QUICK_START,
                "SERVER_ADDRESS=127.0.0.1",
                "SERVER_PORT=" + port,
                "BALLAST_PADDLE_PORT=0")) {
            server.await(() -> api.get("//actuator/health/readiness").status() == 200);

            api.put("/jobs/in-a-container", null).refused(401);
            api.with("Authorization", "Bearer " + TOKEN)
                    .put("/jobs/in-a-container", null)
                    .ok();
            buildah("run", container, "--", "sh", "-c", "test -s /data/ballast.mv.db")
                    .succeeds();
        }
    }

    /** buildah run ignores the image's entry point and command, so they are read from the image. */
    private static Tool serve(String... environment) {
        JsonNode image = Api.JSON
                .readTree(buildah("inspect", "--type", "image", IMAGE).succeeds())
                .at("/OCIv1/config");
        List<String> command = new ArrayList<>(List.of("run"));
        Stream.of(environment).forEach(variable -> command.addAll(List.of("--env", variable)));
        command.addAll(List.of(container, "--"));
        Stream.of("Entrypoint", "Cmd")
                .flatMap(part -> image.get(part).valueStream())
                .forEach(word -> command.add(word.asString()));
        return buildah(command.toArray(String[]::new));
    }

    private static Tool buildah(String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                "buildah",
                "--storage-driver=vfs",
                "--root=" + folder.resolve("storage"),
                "--runroot=" + folder.resolve("run")));
        command.addAll(List.of(arguments));
        return Tool.start(Map.of("BUILDAH_ISOLATION", "chroot"), command);
    }

    /** Failsafe names it in this property. */
    private static String mavenRepository() {
        return System.getProperty("localRepository", System.getProperty("user.home") + "/.m2/repository");
    }
}

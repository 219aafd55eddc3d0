package dev.ballast.roster;

import dev.ballast.testing.Api;
import dev.ballast.testing.BallastProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.awaitility.Awaitility;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.DispatcherServletAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.http.MediaType;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;

/** Ballast's JVM flags, Tomcat settings and Spring MVC, with no database, no security and no JSON: each reply is ready-made bytes. */
@ImportAutoConfiguration({
    TomcatServletWebServerAutoConfiguration.class,
    DispatcherServletAutoConfiguration.class,
    WebMvcAutoConfiguration.class
})
public class StaticServer {
    private static final String MEMBER = "/api/v1/jobs/{job}/roster/members/{name}";

    public static void main(String[] args) {
        SpringApplication.run(StaticServer.class, args);
    }

    static Process start(String javaOptions, int port, Crowd.Outcome sizes, Path log) throws IOException {
        List<String> command =
                new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
        command.add(BallastProcess.SERVER_FLAGS);
        command.addAll(List.of(javaOptions.split(" ")));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), StaticServer.class.getName()));
        command.addAll(List.of(
                "--server.port=" + port, "--registered=" + sizes.registeredBytes(), "--role=" + sizes.roleBytes()));
        Process process = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        Awaitility.await()
                .atMost(Duration.ofMinutes(5))
                .failFast("it stopped; see " + log, () -> !process.isAlive())
                .ignoreException(UncheckedIOException.class)
                .until(() -> new Api(port).get("/jobs/j/roster/members/m").status() == 200);
        return process;
    }

    @Bean
    RouterFunction<ServerResponse> routes(
            @Value("${registered}") int registeredBytes, @Value("${role}") int roleBytes) {
        byte[] registered = new byte[registeredBytes];
        byte[] role = new byte[roleBytes];
        return RouterFunctions.route()
                .PUT(MEMBER, request -> {
                    request.body(byte[].class);
                    return ServerResponse.ok()
                            .contentType(MediaType.APPLICATION_JSON)
                            .body(registered);
                })
                .GET(
                        MEMBER,
                        request -> ServerResponse.ok()
                                .contentType(MediaType.APPLICATION_JSON)
                                .body(role))
                .build();
    }
}

package dev.ballast.cli;

import dev.ballast.BallastServer;
import dev.ballast.platform.Refusal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.util.FileSystemUtils;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Unmatched;

/** Starts the server and returns when it has stopped. */
@Command(
        name = "serve",
        description = "Start the server.",
        footer = {
            "",
            "Any setting of application.yml is a flag:",
            "  --server.port=8080          the API, Swagger UI and the console (0: any free port)",
            "  --ballast.data-dir=data     where the H2 store lives",
            "  --ballast.paddle.port=8090  the port for Paddle's launcher"
        })
final class ServeCommand implements Callable<Integer> {
    @Option(names = "--demo", description = "Run generated jobs against a throwaway store, so that every page moves.")
    private boolean demo;

    @Unmatched
    private List<String> settings = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        for (String setting : settings) {
            if (!setting.matches("--[^=]+=.*")) {
                throw Refusal.malformed("'%s' is not a setting; write it as --name=value", setting);
            }
        }
        if (demo) {
            useThrowawayStore();
        }
        CountDownLatch stopped = new CountDownLatch(1);
        SpringApplication server = new SpringApplication(BallastServer.class);
        server.addListeners((ApplicationListener<ContextClosedEvent>) closed -> stopped.countDown());
        try {
            server.run(settings.toArray(String[]::new));
        } catch (RuntimeException alreadyLogged) {
            return ExitCode.SOFTWARE;
        }
        stopped.await();
        return ExitCode.OK;
    }

    /** As flags, which outrank a store that the environment names. */
    private void useThrowawayStore() throws IOException {
        for (String setting : settings) {
            if (setting.startsWith("--ballast.data-dir=") || setting.startsWith("--spring.datasource.url=")) {
                throw Refusal.invalid(
                        "--demo brings a store of its own; leave out %s", setting.substring(0, setting.indexOf('=')));
            }
        }
        Path folder = Files.createTempDirectory("ballast-demo");
        settings.addAll(List.of("--ballast.demo=true", "--ballast.data-dir=" + folder, "--spring.datasource.url="));
        SpringApplication.getShutdownHandlers().add(() -> FileSystemUtils.deleteRecursively(folder.toFile()));
    }
}

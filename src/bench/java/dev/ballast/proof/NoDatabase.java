package dev.ballast.proof;

import dev.ballast.BallastServer;
import dev.ballast.experts.rules.loads.LoadReceipt;
import dev.ballast.experts.rules.loads.LoadReport;
import io.swagger.v3.oas.annotations.Hidden;
import jakarta.validation.Valid;
import java.io.IOException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.context.TypeExcludeFilter;
import org.springframework.boot.test.context.TestComponent;
import org.springframework.core.type.classreading.MetadataReader;
import org.springframework.core.type.classreading.MetadataReaderFactory;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** Ballast with one more route, which takes load reports through the same filters and parser, and stores nothing. */
@Hidden
@TestComponent
@RestController
final class NoDatabase {
    static final String SUFFIX = "-unstored";

    @PostMapping("/api/v1/jobs/{job}/experts/loads" + SUFFIX)
    LoadReceipt report(@PathVariable String job, @Valid @RequestBody LoadReport report) {
        return new LoadReceipt(true, 1, 1);
    }

    public static void main(String[] args) {
        SpringApplication server = new SpringApplication(BallastServer.class, NoDatabase.class);
        server.addInitializers(context -> context.getBeanFactory().registerSingleton("noTestBeans", new NoTestBeans()));
        server.run(args);
    }

    private static final class NoTestBeans extends TypeExcludeFilter {
        @Override
        public boolean match(MetadataReader type, MetadataReaderFactory factory) throws IOException {
            return type.getResource().getURL().getPath().contains("/test-classes/");
        }
    }
}

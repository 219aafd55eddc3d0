package dev.ballast;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Clock;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.springframework.data.repository.Repository;

class ArchitectureTest {
    private static final JavaClasses BALLAST = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.ballast");
    private static final String[] PURE = {"dev.ballast.platform", "..experts.planner..", "..federation.selection.."};

    @Test
    void featuresDependOnlyOnJobAndPlatform() {
        slices().matching("dev.ballast.(experts|roster|federation|binding)..")
                .should()
                .notDependOnEachOther()
                .allowEmptyShould(true)
                .check(BALLAST);
    }

    @Test
    void dependenciesPointOneWay() {
        slices().matching("dev.ballast.(*)..").should().beFreeOfCycles().check(BALLAST);
        noClasses()
                .that()
                .resideInAnyPackage("dev.ballast.platform..", "dev.ballast.job..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..experts..", "..roster..", "..federation..", "dev.ballast.binding..")
                .check(BALLAST);
    }

    @Test
    void algorithmsUseNoFrameworkAndNoIo() {
        noClasses()
                .that()
                .resideInAnyPackage(PURE)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.springframework..",
                        "jakarta..",
                        "tools.jackson..",
                        "java.io..",
                        "java.nio.file..",
                        "java.net..",
                        "java.sql..")
                .check(BALLAST);
    }

    @Test
    void controllersLeaveStorageToServices() {
        noClasses()
                .that()
                .haveSimpleNameEndingWith("Controller")
                .should()
                .dependOnClassesThat()
                .areAssignableTo(Repository.class)
                .check(BALLAST);
    }

    @Test
    void timeIsInjected() {
        noClasses()
                .that()
                .resideOutsideOfPackages("dev.ballast.platform.store", "dev.ballast.cli..")
                .should()
                .callMethod(Instant.class, "now")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .orShould()
                .callMethod(Clock.class, "systemUTC")
                .check(BALLAST);
    }
}

package dev.ballast;

import static com.tngtech.archunit.core.domain.JavaAccess.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.type;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.ballast.experts.rules.DeliveryMode;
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
    void rulesArePlainJava() {
        // Annotations that describe a request's fields do no work, and InetAddress only parses.
        noClasses()
                .that()
                .resideInAPackage("..rules..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.springframework..",
                        "jakarta.persistence..",
                        "tools.jackson..",
                        "java.nio.file..",
                        "java.sql..",
                        "dev.ballast..store..",
                        "dev.ballast..web..",
                        "dev.ballast..delivery..",
                        "dev.ballast..paddle..",
                        "dev.ballast.job..")
                .check(BALLAST);
    }

    @Test
    void theLibraryNeedsNoSpring() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..experts.planner..", "..experts.catalogue..", "..experts.formats..", "..experts.offline..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.springframework..")
                .check(BALLAST);
    }

    @Test
    void theFoldersOfAFeatureDependOneWay() {
        slices().matching("dev.ballast.experts.(*)..").should().beFreeOfCycles().check(BALLAST);
        noClasses()
                .that()
                .resideInAnyPackage("..roster.rules..", "..roster.store..", "..roster.collective..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..roster.paddle..")
                .check(BALLAST);
    }

    @Test
    void noSharedClassAsksWhichDeliveryAJobHas() {
        slices().matching("dev.ballast.experts.delivery.(*)..")
                .should()
                .notDependOnEachOther()
                .check(BALLAST);
        noClasses()
                .that()
                .resideInAnyPackage("..experts.rules..", "..experts.store..", "..experts.web..", "..experts.delivery")
                .and()
                .doNotHaveSimpleName("DeliveryMode")
                // It names the default.
                .and()
                .doNotHaveSimpleName("ExpertRequest")
                .should()
                .accessFieldWhere(target(owner(type(DeliveryMode.class))))
                .check(BALLAST);
    }

    @Test
    void onlyOnePackageKnowsH2() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.ballast.platform.store.h2")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.h2..")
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

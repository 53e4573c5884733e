package io.verbs4j.packaging;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final String[] EXPORTED = {"io.verbs4j", "io.verbs4j.model", "io.verbs4j.netty", "io.verbs4j.testing"
    };
    private static final JavaClasses LIBRARY = new ClassFileImporter().importPath(Installation.library());

    @Test
    void importsRunDownOnly() {
        layeredArchitecture()
                .consideringOnlyDependenciesInAnyPackage("io.verbs4j..")
                .ensureAllClassesAreContainedInArchitecture()
                .withOptionalLayers(true)
                .layer("cli")
                .definedBy("io.verbs4j.cli..")
                .layer("netty")
                .definedBy("io.verbs4j.netty")
                .layer("testing")
                .definedBy("io.verbs4j.testing")
                .layer("api")
                .definedBy("io.verbs4j")
                .layer("ibverbs")
                .definedBy("io.verbs4j.internal.ibverbs")
                .layer("winverbs")
                .definedBy("io.verbs4j.internal.winverbs")
                .layer("spi")
                .definedBy("io.verbs4j.internal.spi")
                .layer("os")
                .definedBy("io.verbs4j.internal.os")
                .layer("model")
                .definedBy("io.verbs4j.model")
                .whereLayer("cli")
                .mayOnlyAccessLayers("testing", "api", "model")
                .whereLayer("netty")
                .mayOnlyAccessLayers("api", "model")
                .whereLayer("testing")
                .mayOnlyAccessLayers("api", "ibverbs", "os", "model")
                .whereLayer("api")
                .mayOnlyAccessLayers("ibverbs", "winverbs", "spi", "os", "model")
                .whereLayer("ibverbs")
                .mayOnlyAccessLayers("spi", "os", "model")
                .whereLayer("winverbs")
                .mayOnlyAccessLayers("spi", "os", "model")
                .whereLayer("spi")
                .mayOnlyAccessLayers("model")
                .whereLayer("os")
                .mayOnlyAccessLayers("model")
                .whereLayer("model")
                .mayNotAccessAnyLayer()
                .check(LIBRARY);
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(LIBRARY);
    }

    @Test
    void nothingUsesUnsafeOrAnotherLibrarysInternals() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("sun..", "jdk.internal..", "io.netty.util.internal..")
                // jffi's MemoryIO is built on Unsafe.
                .orShould()
                .dependOnClassesThat()
                .haveFullyQualifiedName("com.kenai.jffi.MemoryIO")
                .check(LIBRARY);
    }

    @Test
    void eachOptionalLibraryStaysInItsPackage() {
        confine("io.verbs4j.netty", "io.netty..");
        confine("io.verbs4j.cli..", "picocli..", "org.HdrHistogram..", "com.google.gson..");
    }

    @Test
    void onlyInternalPackagesMakeNativeCalls() {
        confine("io.verbs4j.internal..", "com.sun.jna..", "com.kenai.jffi..", "jnr..");
    }

    private static void confine(String home, String... libraries) {
        noClasses()
                .that(resideOutsideOfPackages(home))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(libraries)
                .check(LIBRARY);
    }

    @Test
    void noPublicSignatureMentionsAnInternalType() {
        assertThat(LIBRARY.stream()
                        .filter(JavaClass.Predicates.resideInAnyPackage(EXPORTED)
                                .and(HasModifiers.Predicates.modifier(PUBLIC)))
                        .flatMap(type -> type.getAllMembers().stream())
                        .filter(member -> member.getModifiers().contains(PUBLIC))
                        .filter(member -> member.getAllInvolvedRawTypes().stream()
                                .anyMatch(resideInAPackage("io.verbs4j.internal..")))
                        .map(JavaMember::getFullName))
                .isEmpty();
    }

    @Test
    void theModuleExportsOnlyThePublicPackagesAndOpensNothing() {
        ModuleDescriptor module = ModuleFinder.of(Installation.library())
                .find("io.verbs4j")
                .orElseThrow()
                .descriptor();
        assertThat(module.exports()).map(ModuleDescriptor.Exports::source).containsExactlyInAnyOrder(EXPORTED);
        assertThat(module.isOpen()).isFalse();
        assertThat(module.opens()).isEmpty();
    }
}

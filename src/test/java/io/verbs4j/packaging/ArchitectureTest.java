package io.verbs4j.packaging;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final String[] EXPORTED = {
        "io.verbs4j",
        "io.verbs4j.fabric",
        "io.verbs4j.message",
        "io.verbs4j.model",
        "io.verbs4j.netty",
        "io.verbs4j.testing"
    };
    private static final JavaClasses LIBRARY = new ClassFileImporter().importPath(Installation.library());

    /** The command line shares a folder with the tests, so its classes are told apart by their sources. */
    private static final JavaClasses COMMAND_LINE = new ClassFileImporter()
            .withImportOption(location -> Files.exists(Path.of(
                    "src/cli/java",
                    location.asURI().toString().replaceFirst(".*/(io/verbs4j/cli/[^$.]*).*", "$1.java"))))
            .importPackages("io.verbs4j.cli");

    /** Each package below {@code io.verbs4j}, then what it may import beside {@code model} and {@code internal.base}. */
    private static final String ROOMS = """
            internal.os
            internal.spi
            internal.com             internal.spi internal.os
            internal.ibverbs         internal.spi internal.os
            internal.winverbs        internal.spi internal.os internal.com
            internal.networkdirect   internal.spi internal.os internal.com
            internal.umad            internal.os
            internal.rules           internal.spi
            internal.concurrent      internal.spi internal.os
            internal.ledger          internal.os
            internal.pool            internal.ledger
            internal.process         internal.ledger
            .                        internal.os internal.spi internal.ibverbs internal.winverbs internal.rules \
                                     internal.networkdirect internal.concurrent internal.ledger internal.pool internal.process
            fabric                   . internal.umad
            internal.transport       .
            message                  . internal.transport
            netty                    . internal.transport
            testing                  . internal.ibverbs internal.os
            """;

    @Test
    void importsRunDownOnly() {
        List<String> lowest = List.of(packageOf("model"), packageOf("internal.base"));
        Map<String, Set<String>> allowed = new HashMap<>();
        lowest.forEach(room -> allowed.put(room, Set.of(room)));
        for (String line : ROOMS.lines().toList()) {
            List<String> rooms =
                    Stream.of(line.split(" +")).map(ArchitectureTest::packageOf).toList();
            allowed.put(
                    rooms.get(0), Stream.concat(rooms.stream(), lowest.stream()).collect(Collectors.toSet()));
        }
        for (JavaClass type : LIBRARY) {
            assertThat(allowed).as("the room of %s", type.getName()).containsKey(type.getPackageName());
            assertThat(type.getDirectDependenciesFromSelf().stream()
                            .map(dependency -> dependency.getTargetClass().getPackageName())
                            .filter(name -> name.startsWith("io.verbs4j")))
                    .as("the imports of %s", type.getName())
                    .isSubsetOf(allowed.get(type.getPackageName()));
        }
    }

    @Test
    void theCommandLineUsesOnlyWhatAnyProgramCanAndTheBaseHelpers() {
        noClasses()
                .should()
                .dependOnClassesThat(resideInAPackage("io.verbs4j.internal..")
                        .and(resideOutsideOfPackages("io.verbs4j.internal.base")))
                .orShould()
                .dependOnClassesThat()
                .resideInAnyPackage("com.kenai.jffi..", "io.netty.util.internal..", "sun..", "jdk.internal..")
                .check(COMMAND_LINE);
    }

    private static String packageOf(String room) {
        return room.equals(".") ? "io.verbs4j" : "io.verbs4j." + room;
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(LIBRARY);
        slices().matching("io.(**)").should().beFreeOfCycles().check(COMMAND_LINE);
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
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("picocli..", "org.HdrHistogram..", "com.google.gson..", "jnr..")
                .check(LIBRARY);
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

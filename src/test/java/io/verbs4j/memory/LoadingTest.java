package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.internal.os.PrivateFolder;
import io.verbs4j.model.RdmaException;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Eventually;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Unpacking the native libraries, and letting go of the library's class loader. Each happens once in a JVM. */
final class LoadingTest {
    @Test
    void neitherABadFolderNorAnInterruptSpoilsALaterOpen(@TempDir Path folder) throws Exception {
        Path file = Files.createFile(folder.resolve("file"));
        Path good = Files.createDirectory(folder.resolve("good"));
        ChildJvm.Result result = ChildJvm.run(Retrier.class, file.toString(), good.toString());

        assertThat(result.out())
                .as("%s", result)
                .contains("NO_LIBRARY", file + " is no folder", "-Dverbs4j.tmpdir=", "still interrupted: true")
                .doesNotContain("noexec");
        // JNA, jffi and the software device were each in a folder of verbs4j's own, which is gone.
        assertThat(result.out().lines().filter(line -> line.startsWith(good + "/verbs4j-")))
                .hasSize(3);
        assertThat(good).isEmptyDirectory();
    }

    static final class Retrier {
        public static void main(String[] arguments) throws IOException {
            System.setProperty("verbs4j.tmpdir", arguments[0]);
            RdmaException refusal = catchThrowableOfType(RdmaException.class, TestDevice::open);
            System.out.println(refusal.reason() + " " + refusal.getMessage());

            System.setProperty("verbs4j.tmpdir", arguments[1]);
            Thread.currentThread().interrupt();
            TestDevice.open().close();
            System.out.println("still interrupted: " + Thread.interrupted());
            Files.readAllLines(Path.of("/proc/self/maps")).stream()
                    .filter(line -> line.contains("/"))
                    .map(line -> line.substring(line.indexOf('/')))
                    .distinct()
                    .forEach(System.out::println);
        }
    }

    @Test
    void onlyItsUserCanEnterTheFolder() throws IOException {
        try (PrivateFolder folder = PrivateFolder.create()) {
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.path())))
                    .isEqualTo("rwx------");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"io\\.verbs4j\\..*", "(io\\.verbs4j|com\\.sun\\.jna|com\\.kenai|jnr)\\..*"})
    void onceAllIsClosedNothingHoldsTheLoaderOf(String classes) throws Exception {
        ChildJvm.Result result = ChildJvm.run(Unloader.class, classes);
        assertThat(result.out()).as("%s", result).isEqualToIgnoringNewLines("collected");
    }

    /** Loads some classes in a loader of their own, as an application server would, and is the first to use JNA. */
    static final class Unloader {
        public static void main(String[] arguments) throws Exception {
            WeakReference<ClassLoader> loader = useOnce(arguments[0]);
            Eventually.holds("the collection", () -> {
                System.gc();
                return loader.get() == null;
            });
            System.out.println("collected");
        }

        private static WeakReference<ClassLoader> useOnce(String classes) throws Exception {
            ClassLoader server = new ClassLoader(ClassLoader.getSystemClassLoader()) {
                @Override
                protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                    if (name.matches(classes)) {
                        throw new ClassNotFoundException(name);
                    }
                    return super.loadClass(name, resolve);
                }
            };
            List<URL> path = new ArrayList<>();
            for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
                path.add(Path.of(entry).toUri().toURL());
            }
            try (URLClassLoader loader = new URLClassLoader(path.toArray(URL[]::new), server)) {
                Thread.currentThread().setContextClassLoader(loader);
                ((Callable<?>) loader.loadClass(Application.class.getName())
                                .getConstructor()
                                .newInstance())
                        .call();
                return new WeakReference<>(loader);
            } finally {
                Thread.currentThread().setContextClassLoader(ClassLoader.getSystemClassLoader());
            }
        }
    }

    /** Uses what leaves work to the collector and to the library's threads. */
    public static final class Application implements Callable<Void> {
        @Override
        public Void call() throws Exception {
            try (Rig rig = new Rig()) {
                RegisteredBuffer message =
                        rig.domain.bufferPool(1 << 20).build().allocateAsync(64).get();
                message.view().put((byte) 1);
                rig.buffer(4096).view().put((byte) 1);
                rig.receive(1, message, 0, 64);
                rig.near.sends().send(2, rig.random(8));
                rig.near.sends().submit();
                rig.nearCompletions.poll(new Outcomes(), 1, TestDevice.PATIENCE);
                rig.farCompletions.poll(new Outcomes(), 1, Duration.ofMillis(5));
                rig.farCompletions.poll(new Outcomes(), 1, Duration.ofMillis(5));
            }
            return null;
        }
    }
}

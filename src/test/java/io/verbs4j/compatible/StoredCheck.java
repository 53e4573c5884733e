package io.verbs4j.compatible;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What any release stored opens whole. */
final class StoredCheck {
    static List<Build> releases() {
        return Build.releases();
    }

    @ParameterizedTest
    @MethodSource("releases")
    void endpointsAndRemoteBuffersKeepTheirValuesAndBytes(Build release) throws Exception {
        String main = StoredValues.class.getName();
        List<String> stored =
                Build.output(Map.of(), "-cp", release.classPath(), main).lines().toList();
        assertThat(stored).hasSize(200);
        String[] reading = Stream.concat(
                        Stream.of("-cp", Build.CURRENT.classPath(), main),
                        stored.stream().map(line -> line.replaceFirst(" .*", "")))
                .toArray(String[]::new);
        List<String> opened = Build.output(Map.of(), reading).lines().toList();
        assertThat(opened).hasSameSizeAs(stored);
        IntStream.range(0, stored.size())
                .forEach(index -> assertThat(opened.get(index)).isEqualTo(stored.get(index)));
    }

    @ParameterizedTest
    @MethodSource("releases")
    void aReportIsRecognisedAndItsDataStillMakesAPage(Build release, @TempDir Path folder) throws Exception {
        Method render = Class.forName("io.verbs4j.cli.report.Page").getDeclaredMethod("render", JsonObject.class);
        render.setAccessible(true);
        for (String command : List.of("pingpong", "bw")) {
            Path page = folder.resolve(command + ".html");
            String words = command + " -d soft0 -n 5 -e --in-process --warm-up 0 --report " + page;
            assertThat(release.run(words).status()).isZero();
            String stored = Files.readString(page);

            String drawnAgain = (String) render.invoke(null, data(stored));
            assertThat(data(drawnAgain)).isEqualTo(data(stored));
            assertThat(Build.find("<(?:td|dd)>(.*?)</", drawnAgain))
                    .isNotEmpty()
                    .containsAll(Build.find("<(?:td|dd)>(.*?)</", stored));

            // --report replaces only a file that it knows as a report. The new one must have all the old fields.
            assertThat(Build.CURRENT.run(words).status()).isZero();
            assertThat(CommandLineCheck.shape(data(Files.readString(page))))
                    .containsAll(CommandLineCheck.shape(data(stored)));
        }
    }

    private static JsonObject data(String page) {
        return JsonParser.parseString(Build.find("(?s)id=\"verbs4j-report\">(.*?)</script>", page)
                        .get(0))
                .getAsJsonObject();
    }
}

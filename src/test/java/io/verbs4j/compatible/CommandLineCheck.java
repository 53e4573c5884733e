package io.verbs4j.compatible;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The last release's command lines still run, and print every field that they did. */
final class CommandLineCheck {
    private static final Build OLD = Build.lastRelease();

    /** The fields that depend only on the command line, whose values must therefore stay too. */
    private static final Pattern FIXED =
            Pattern.compile("device|name|provider|port|gid_index|gid|bytes|ranks|op|queue_pairs|bidirectional"
                    + "|verified|exit|leaked_\\w+|released_by_library_bytes|pass|check|status|format|version|command");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "devices -d soft0",
                "pingpong -d soft0 -i 1 -x 0 -s 64KiB -n 20 -r 8 -I 64 -m 1024 -e --verify --warm-up 0 --timeout 60",
                "pingpong -d soft0 --ranks 4 -s 8 -n 5 --in-process --warm-up 0 --timeout 60",
                "bw -d soft0 --op read -R -q 2 -b -n 20 -t 8 -l 2 -Q 4 --verify --in-process --warm-up 0 --timeout 60",
                "bw -d soft0 --op send -D 0.1 --report_gbits --in-process --warm-up 0 --timeout 60",
                "bw -d soft0 --op write -a -n 2 --in-process --warm-up 0 --timeout 60 --debug",
                "leak -d soft0 --regions 3 --size 5000 --exit sigterm",
                "selftest -d soft0",
                "doctor -d soft0"
            })
    void jsonKeepsItsFields(String words) throws Exception {
        List<JsonObject> before = Cli.rows(OLD.run(words + " --json"));
        List<JsonObject> after = Cli.rows(Build.CURRENT.run(words + " --json"));
        assertThat(before).isNotEmpty();
        assertThat(after).hasSizeGreaterThanOrEqualTo(before.size());
        for (int row = 0; row < before.size(); row++) {
            assertThat(shape(after.get(row))).containsAll(shape(before.get(row)));
        }
    }

    /** Describes each leaf of an object by its path and its type, or its value if that is fixed. */
    static Set<String> shape(JsonObject object) {
        Set<String> leaves = new TreeSet<>();
        object.asMap().forEach((name, value) -> describe(name, value, leaves));
        return leaves;
    }

    private static void describe(String path, JsonElement value, Set<String> leaves) {
        if (value.isJsonObject()) {
            value.getAsJsonObject().asMap().forEach((name, inner) -> describe(path + "." + name, inner, leaves));
        } else if (value.isJsonArray()) {
            leaves.add(path + "[]");
            value.getAsJsonArray().forEach(inner -> describe(path + "[]", inner, leaves));
        } else if (FIXED.matcher(path).matches()) {
            leaves.add(path + " = " + value);
        } else {
            leaves.add(path + ": "
                    + value.toString()
                            .replaceFirst("(?s)^\".*", "text")
                            .replaceFirst("^[-0-9].*", "number")
                            .replaceFirst("true|false", "boolean"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"pingpong", "bw"})
    void csvOnlyGainsColumnsAtItsEnd(String command) throws Exception {
        String words = command + " -d soft0 -n 5 -e --in-process --warm-up 0 --csv";
        assertThat(Build.CURRENT.run(words).out().split("[,\n]", -1))
                .startsWith(
                        OLD.run(words).out().lines().findFirst().orElseThrow().split(",", -1));
    }

    /** The completion script lists every command with every spelling of its flags. */
    @Test
    void everyCommandAndFlagIsStillThere() throws Exception {
        Set<String> before = flags(OLD);
        assertThat(before).contains("bw --report_gbits", "pingpong --peer", "leak --exit");
        assertThat(flags(Build.CURRENT)).containsAll(before);
    }

    private static Set<String> flags(Build build) throws Exception {
        Set<String> flags = new TreeSet<>();
        for (String function : build.run("generate-completion").out().split("function _picocli_verbs4j_", -1)) {
            for (String list : Build.find("local (?:flag|arg)_opts=\"(.*)\"", function)) {
                Build.find("(--?[\\w-]+)", list)
                        .forEach(flag -> flags.add(function.replaceFirst("(?s)\\(.*", " ") + flag));
            }
        }
        return flags;
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void twoReleasesWorkTogetherOrBothSayWhyNot(boolean oldServes) throws Exception {
        try (ChildJvm server = (oldServes ? OLD : Build.CURRENT).start("bw --listen --bind 127.0.0.1 -p 0 -d soft0")) {
            ChildJvm.Result client = (oldServes ? Build.CURRENT : OLD)
                    .run("bw 127.0.0.1 -d soft0 -n 5 --verify --warm-up 0 --json -p " + Cli.port(server));
            if (client.status() == 0) {
                assertThat(Cli.rows(client).get(0).get("verified").getAsBoolean())
                        .isTrue();
                assertThat(server.finish().status()).isZero();
            } else {
                assertThat(Cli.failure(client, 1)).contains("another release");
                assertThat(Cli.failure(server.finish(), 1)).contains("another release");
            }
        }
    }
}

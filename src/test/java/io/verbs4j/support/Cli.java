package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.verbs4j.cli.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;

/** Runs the command line on the test device. */
public final class Cli {
    private Cli() {}

    /** Runs it in this JVM. The words are separated by spaces. */
    public static ChildJvm.Result run(String words) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Main.run(new PrintWriter(out), new PrintWriter(err), words.split(" ", -1));
        return new ChildJvm.Result(status, out.toString(), err.toString());
    }

    public static ChildJvm start(Map<String, String> environment, String words) throws IOException {
        return new ChildJvm(List.of(), environment, Main.class, words.split(" ", -1));
    }

    /** Returns the words of a test on the test device, with no warm-up to speak of. */
    public static String quick(String words) {
        return words + " -d " + TestDevice.NAME + " --warm-up 0.02 --timeout 30 --json";
    }

    /** Returns the JSON lines of a run that must have succeeded. */
    public static List<JsonObject> rows(ChildJvm.Result result) {
        assertThat(result.status()).as("%s", result).isZero();
        return result.out()
                .lines()
                .map(line -> JsonParser.parseString(line).getAsJsonObject())
                .toList();
    }

    /** Waits until a server listens, and returns its port. */
    public static int port(ChildJvm server) throws IOException, InterruptedException {
        return Integer.parseInt(server.awaitLine("Listening on").replaceFirst(".*:", ""));
    }

    /** Checks that a run ended with a status and one message, and returns the message. */
    public static String failure(ChildJvm.Result result, int status) {
        assertThat(result.status()).as("%s", result).isEqualTo(status);
        assertThat(result.err()).doesNotContain("Exception", "\tat ");
        List<String> messages =
                result.err().lines().filter(line -> line.contains("verbs4j: ")).toList();
        assertThat(messages).hasSize(1);
        return messages.get(0);
    }
}

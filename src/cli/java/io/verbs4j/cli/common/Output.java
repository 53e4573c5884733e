package io.verbs4j.cli.common;

import com.google.gson.JsonObject;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.Locale;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command's two streams, as a mixin that brings {@code --json}. Under that option stdout gets JSON alone. */
public final class Output {
    public static final String CANNOT_WRITE = "cannot write to stdout: it is closed, or its disk is full";

    @Spec(Spec.Target.MIXEE)
    private CommandSpec command = CommandSpec.create();

    @Option(names = "--json", description = "Print one JSON object a line, and nothing else on stdout.")
    private boolean json;

    /** Returns one that prints nothing. */
    public static Output silent() {
        Output output = new Output();
        PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
        output.command =
                new CommandLine(output.command).setOut(nowhere).setErr(nowhere).getCommandSpec();
        return output;
    }

    public boolean isJson() {
        return json;
    }

    /** Prints an object on one line of stdout, under {@code --json} only. */
    public void json(JsonObject object) {
        if (json) {
            print(command.commandLine().getOut(), object.toString());
        }
    }

    /** Prints a line for people on stdout, but not under {@code --json}. */
    public void text(String line) {
        if (!json) {
            print(command.commandLine().getOut(), line);
        }
    }

    /** Ends a command that would otherwise run for ever, once its stdout takes no more, as after {@code | head}. */
    public void checkWritable() {
        if (command.commandLine().getOut().checkError()) {
            throw new CommandFailure(CANNOT_WRITE);
        }
    }

    /** Prints a line on stderr. */
    public void notice(String line) {
        print(command.commandLine().getErr(), line);
    }

    private static void print(PrintWriter stream, String line) {
        stream.println(line);
        stream.flush();
    }

    /** Prints on stderr without ending the line. */
    public void status(String text) {
        PrintWriter err = command.commandLine().getErr();
        err.print(text);
        err.flush();
    }

    /** Returns a constant as the output spells it, such as {@code roce_v2}. */
    public static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    /** Makes text from a peer or a device safe for one line of a terminal. */
    public static String printable(String text) {
        return text.replaceAll("[\\p{Cc}\\p{Cf}]", " ");
    }
}

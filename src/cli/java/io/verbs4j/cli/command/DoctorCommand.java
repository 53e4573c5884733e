package io.verbs4j.cli.command;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.common.Output;
import io.verbs4j.cli.doctor.Doctor;
import io.verbs4j.cli.doctor.Finding;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code verbs4j doctor}. */
@Command(name = "doctor", description = "Says why RDMA does not work on this host, and what to do.")
public final class DoctorCommand implements Callable<Integer> {
    @Option(
            names = {"-d", "--device"},
            paramLabel = "NAME",
            description = "Examine only this device.")
    private @Nullable String name;

    @Mixin
    private Output output = new Output();

    @Override
    public Integer call() {
        Doctor.Diagnosis diagnosis = Doctor.examineThisHost(name);
        diagnosis.findings().forEach(this::print);
        if (!diagnosis.healthy()) {
            throw new CommandFailure("RDMA does not work here until the problems above are mended");
        }
        output.text(
                diagnosis.hardware().isEmpty()
                        ? "No RDMA hardware works here, but the software device does."
                        : "RDMA works on " + String.join(", ", diagnosis.hardware()) + ".");
        return 0;
    }

    private void print(Finding finding) {
        String status = Output.word(finding.status());
        JsonObject json = new JsonObject();
        json.addProperty("check", finding.check());
        json.addProperty("subject", finding.subject());
        json.addProperty("status", status);
        json.addProperty("message", finding.message());
        json.add("fix", new Gson().toJsonTree(finding.fix()));
        output.json(json);
        output.text(Output.printable(String.format(
                Locale.ROOT,
                "%-8s %s (%s): %s",
                status,
                finding.check().replace('_', ' '),
                finding.subject(),
                finding.message())));
        finding.fix().forEach(line -> output.text("           " + Output.printable(line)));
    }
}

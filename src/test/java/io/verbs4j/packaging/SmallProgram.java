package io.verbs4j.packaging;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Device;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.model.Access;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RequestFailure;
import java.time.Duration;

/** A user's program, which needs nothing but the library. It writes a number by RDMA on soft0, or says why it cannot. */
public final class SmallProgram implements CompletionHandler {
    public static final String SUCCESS = "wrote 42";

    private SmallProgram() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Device device = Rdma.open("soft0")) {
            ProtectionDomain domain = device.newProtectionDomain();
            CompletionQueue completions = device.newCompletionQueue(128);
            QueuePair queuePair = domain.queuePair(completions).build();
            queuePair.connect(queuePair.endpoint());
            RegisteredBuffer buffer = domain.allocate(16, Access.REMOTE_WRITE).buffer();
            buffer.putLong(0, 42);
            queuePair.sends().write(0, buffer, 0, 8, buffer.remote(), 8);
            queuePair.sends().submit();
            completions.poll(new SmallProgram(), 1, Duration.ofMinutes(1));
        } catch (RdmaException e) {
            System.out.println(e.reason() + ": " + e.getMessage());
        }
    }

    @Override
    public void onSuccess(Completion completion) {
        System.out.println("wrote " + completion.buffer().getLong(8));
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw failure.toException();
    }
}

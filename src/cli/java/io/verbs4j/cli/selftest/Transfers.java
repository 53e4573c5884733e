package io.verbs4j.cli.selftest;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.QueuePair;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendQueue;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.RequestFailure;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.SplittableRandom;

/**
 * Moves random data between two connected queue pairs. After each request both buffers are compared whole, so a byte
 * written beside the target is found too. Not thread-safe.
 */
final class Transfers implements CompletionHandler {
    /** Small enough for the 64 KiB that older systems let a user pin. */
    static final int BUFFER_BYTES = 16 * 1024;

    /** Around the edges of a word and of the largest packet, and several packets. */
    private static final int[] SIZES = {0, 1, 7, 64, 1025, 4096, 4097, 12_289};

    private static final int WORD_OFFSET = 64;

    private final QueuePair near;
    private final QueuePair far;
    private final CompletionQueue completions;
    private final RegisteredBuffer local;
    private final RegisteredBuffer remote;
    private final Duration timeout;
    private final SplittableRandom random = new SplittableRandom();
    private long received;

    Transfers(
            QueuePair near,
            QueuePair far,
            CompletionQueue completions,
            RegisteredBuffer local,
            RegisteredBuffer remote,
            Duration timeout) {
        this.near = near;
        this.far = far;
        this.completions = completions;
        this.local = local;
        this.remote = remote;
        this.timeout = timeout;
    }

    /** Sends, writes or reads each size, and returns what was done. */
    String copy(Operation operation) throws InterruptedException {
        RegisteredBuffer source = operation == Operation.READ ? remote : local;
        RegisteredBuffer target = operation == Operation.READ ? local : remote;
        for (int size : SIZES) {
            byte[] sent = scramble(source);
            byte[] expected = scramble(target);
            int from = random.nextInt(BUFFER_BYTES - size);
            int to = random.nextInt(BUFFER_BYTES - size);
            System.arraycopy(sent, from, expected, to, size);
            SendQueue sends = near.sends();
            switch (operation) {
                case WRITE -> complete(sends.write(0, source, from, size, target.remote(), to), 1);
                case READ -> complete(sends.read(0, target, to, size, source.remote(), from), 1);
                default -> {
                    boolean posted = far.receives().receive(0, target, to, BUFFER_BYTES - to)
                            && far.receives().submit() > 0;
                    complete(posted && sends.send(0, source, from, size), 2);
                    expect("the length of a message", size, received);
                }
            }
            compare("the target of " + size + " bytes", expected, target);
            compare("the source of " + size + " bytes", sent, source);
        }
        return SIZES.length + " sizes, from 0 to " + SIZES[SIZES.length - 1] + " bytes";
    }

    String atomics() throws InterruptedException {
        long start = random.nextLong();
        long operand = random.nextLong();
        SendQueue sends = near.sends();
        byte[] expected = prepareWord(start, start + operand);
        complete(sends.fetchAndAdd(0, local, 0, remote.remote(), WORD_OFFSET, operand), 1);
        compareAtomic("fetch-and-add", start, expected);

        expected = prepareWord(start, operand);
        complete(sends.compareAndSwap(0, local, 0, remote.remote(), WORD_OFFSET, start, operand), 1);
        compareAtomic("a compare-and-swap that matches", start, expected);

        expected = prepareWord(start, start);
        complete(sends.compareAndSwap(0, local, 0, remote.remote(), WORD_OFFSET, ~start, operand), 1);
        compareAtomic("a compare-and-swap that does not match", start, expected);
        return "fetch-and-add, and compare-and-swap with and without a match";
    }

    /** Sets the remote word, and returns the buffer as it must be afterwards. */
    private byte[] prepareWord(long before, long after) {
        scramble(local);
        scramble(remote);
        remote.putLong(WORD_OFFSET, after);
        byte[] expected = remote.getBytes(0, BUFFER_BYTES);
        remote.putLong(WORD_OFFSET, before);
        return expected;
    }

    private void compareAtomic(String what, long fetched, byte[] expected) {
        expect("the result of " + what, fetched, local.getLong(0));
        compare("the target of " + what, expected, remote);
    }

    private byte[] scramble(RegisteredBuffer buffer) {
        byte[] bytes = new byte[BUFFER_BYTES];
        random.nextBytes(bytes);
        buffer.putBytes(0, bytes);
        return bytes;
    }

    private void complete(boolean staged, int callbacks) throws InterruptedException {
        near.sends().submit();
        for (int done = 0; done < callbacks; done++) {
            int count = staged ? completions.poll(this, 1, timeout) : CompletionQueue.CLOSED;
            if (count == CompletionQueue.CLOSED) {
                throw new RdmaException(RdmaException.Reason.CLOSED, near + " was closed during the test");
            }
            if (count == 0) {
                throw new RdmaException(
                        RdmaException.Reason.TIMED_OUT,
                        "a request on " + near + " did not complete within " + timeout.toSeconds() + " s");
            }
        }
    }

    private static void compare(String what, byte[] expected, RegisteredBuffer buffer) {
        byte[] actual = buffer.getBytes(0, BUFFER_BYTES);
        int at = Arrays.mismatch(expected, actual);
        if (at >= 0) {
            expect("byte " + at + " of the buffer that holds " + what, expected[at] & 0xff, actual[at] & 0xff);
        }
    }

    private static void expect(String what, long expected, long actual) {
        if (expected != actual) {
            throw new RdmaException(
                    RdmaException.Reason.OTHER,
                    String.format(Locale.ROOT, "%s is 0x%x, but should be 0x%x", what, actual, expected));
        }
    }

    @Override
    public void onSuccess(Completion completion) {
        if (completion.operation() == Operation.RECEIVE) {
            received = completion.length();
        }
    }

    @Override
    public void onFailure(Completion completion, RequestFailure failure) {
        throw failure.toException();
    }
}

package io.verbs4j.cli.run;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import io.verbs4j.cli.common.CommandFailure;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Keeps the spinning ranks of one host on different cores. Left alone, the scheduler sometimes puts two on one core, where
 * each message waits for a context switch. Use it after a device was opened, which loads JNA.
 */
public final class Cores {
    /** Room for 8,192 cores, the most that Linux supports. */
    private static final int MASK_WORDS = 128;

    private Cores() {}

    /** Returns how many threads of this process can run at once, by its affinity and its quota. */
    public static int count() {
        int quota = Runtime.getRuntime().availableProcessors();
        BitSet allowed = allowed();
        return allowed.isEmpty() ? quota : Math.min(quota, allowed.cardinality());
    }

    /** Returns the cores that this thread may run on, or none if the system does not say. */
    static BitSet allowed() {
        long[] mask = new long[MASK_WORDS];
        return call("sched_getaffinity", mask) ? BitSet.valueOf(mask) : new BitSet();
    }

    /** Deals cores out to the ranks in turn, and returns the share of one. Within it the scheduler still avoids other work. */
    static BitSet share(BitSet cores, int rank, int ranks) {
        BitSet share = new BitSet();
        int[] numbers = cores.stream().toArray();
        for (int index = rank; index < numbers.length; index += ranks) {
            share.set(numbers[index]);
        }
        return share;
    }

    /** Keeps this thread to the core that the user named, and returns those that it had. */
    public static BitSet confineTo(int core) {
        BitSet former = allowed();
        BitSet only = new BitSet();
        only.set(Math.min(core, MASK_WORDS * Long.SIZE));
        if (!confine(only)) {
            throw new CommandFailure("cannot run on core " + core + "; "
                    + (former.isEmpty() ? "--cpu needs Linux" : "this process has the cores " + former));
        }
        return former;
    }

    /** Keeps this thread to some cores, and returns whether the system agreed. */
    public static boolean confine(BitSet cores) {
        return call("sched_setaffinity", Arrays.copyOf(cores.toLongArray(), MASK_WORDS));
    }

    private static boolean call(String function, long[] mask) {
        Object[] arguments = {0, (long) MASK_WORDS * Long.BYTES, mask};
        return Platform.isLinux()
                && NativeLibrary.getProcess().getFunction(function).invokeInt(arguments) == 0;
    }
}

package io.verbs4j.examples;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PinnedMemory;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.model.RdmaException;

/** A service that forgets to close a region on one path, and the ledger that finds it. */
public final class Leak {
    private Leak() {}

    public static void main(String[] arguments) {
        try (Device device = Rdma.open()) {
            ProtectionDomain domain = device.newProtectionDomain();
            PinnedMemory.setBudget(1 << 20);
            try {
                for (int request = 0; request < 1000; request++) {
                    serve(domain, request);
                }
            } catch (RdmaException e) {
                System.out.println(e.reason());
                System.out.println(PinnedMemory.report());
            }
        }
    }

    private static void serve(ProtectionDomain domain, int request) {
        MemoryRegion reply = domain.allocate("reply", 64 << 10);
        if (request % 10 == 0) {
            return; // The bug. A try-with-resources would have prevented it.
        }
        reply.close();
    }
}

package io.verbs4j.support;

import io.verbs4j.BufferPool;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.model.Capability;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.rmi.server.RMISocketFactory;
import java.util.List;
import java.util.Map;

/** A program that leaks a region and a pooled buffer for each line of its input, and has one send that nobody receives. */
public final class LeakingService {
    private LeakingService() {}

    public static void main(String[] arguments) throws Exception {
        keepJmxOnLoopback();
        try (Rig rig = new Rig()) {
            BufferPool pool = rig.domain.bufferPool(1 << 20).name("replies").build();
            if (rig.device.supports(Capability.RNR_RETRY)) {
                rig.near.sends().send(0, pool.allocate(8));
                rig.near.sends().submit();
            }
            int served = 0;
            do {
                serve(rig.domain, pool);
                System.out.println("served " + ++served);
            } while (System.in.read() >= 0);
        }
    }

    private static void serve(ProtectionDomain domain, BufferPool pool) {
        domain.allocate("forgotten", 1 << 20);
        pool.allocate(100);
    }

    /** The JDK's local connector would listen on every address, and only then refuse callers from other hosts. */
    private static void keepJmxOnLoopback() throws IOException {
        System.setProperty("com.sun.management.jmxremote.local.only", "false");
        System.setProperty("java.rmi.server.hostname", "127.0.0.1");
        RMISocketFactory.setSocketFactory(new RMISocketFactory() {
            @Override
            public Socket createSocket(String host, int port) throws IOException {
                return new Socket(host, port);
            }

            @Override
            public ServerSocket createServerSocket(int port) throws IOException {
                return new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
            }
        });
    }

    /** Starts the program, and waits until it has leaked once. */
    public static ChildJvm start() throws IOException, InterruptedException {
        ChildJvm child = new ChildJvm(List.of("-Xmx64m"), Map.of(), LeakingService.class);
        child.awaitLine("served 1");
        return child;
    }
}

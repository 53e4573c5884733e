package io.verbs4j.cli.measure;

import io.verbs4j.cli.common.CommandFailure;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How the two ends of a test find each other over TCP.
 *
 * @param host the server, or null at the server
 * @param bind the local address, or null for any
 * @param timeout how long the peer may be silent
 */
public record ControlAddress(
        @Nullable String host, @Nullable String bind, int port, Duration timeout) {
    private static final int TICK_MILLIS = 200;

    public boolean isServer() {
        return host == null;
    }

    /** Connects, or waits for one client for as long as it takes. Reads of the socket end at the timeout. */
    public Socket open(Observer observer) throws IOException {
        if (host != null) {
            return tuned(connect(host));
        }
        try (ServerSocket server = listen(1, observer)) {
            return accept(server, observer);
        }
    }

    private Socket tuned(Socket socket) throws IOException {
        try {
            socket.setTcpNoDelay(true);
            socket.setSoTimeout((int) timeout.toMillis());
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    /** Starts listening, and says where. */
    public ServerSocket listen(int backlog, Observer observer) throws IOException {
        InetSocketAddress address = local(port);
        ServerSocket server = new ServerSocket();
        try {
            server.bind(address, backlog);
        } catch (IOException e) {
            server.close();
            throw new CommandFailure(
                    "cannot listen on " + text(address) + ": " + e.getMessage() + "; check --bind and --port", e);
        }
        observer.notice("Listening on " + text(local(server.getLocalPort())));
        return server;
    }

    /** Waits for the next client. An interrupt ends the wait. */
    public Socket accept(ServerSocket server, Observer observer) throws IOException {
        server.setSoTimeout(TICK_MILLIS);
        while (!Thread.currentThread().isInterrupted()) {
            try {
                Socket client = server.accept();
                observer.accepted(client.getInetAddress().getHostAddress());
                return tuned(client);
            } catch (SocketTimeoutException tick) {
                // A socket does not notice an interrupt by itself.
            }
        }
        throw new InterruptedIOException("interrupted while waiting for a client");
    }

    private Socket connect(String server) throws IOException {
        InetSocketAddress address = new InetSocketAddress(resolve(server), port);
        InetSocketAddress source = bind == null ? null : local(0);
        Socket socket = new Socket();
        try {
            socket.bind(source);
            socket.connect(address, (int) timeout.toMillis());
            return socket;
        } catch (IOException e) {
            socket.close();
            throw new CommandFailure(
                    "cannot connect to " + text(address) + (bind == null ? "" : " from " + bind) + ": " + e.getMessage()
                            + "; start the server there first",
                    e);
        }
    }

    /** Returns the address to bind to, with a port. */
    public InetSocketAddress local(int localPort) {
        return bind == null ? new InetSocketAddress(localPort) : new InetSocketAddress(resolve(bind), localPort);
    }

    public static InetAddress resolve(String name) {
        try {
            return InetAddress.getByName(name);
        } catch (UnknownHostException e) {
            throw new CommandFailure("cannot resolve the host name \"" + name + "\"", e);
        }
    }

    /** Writes an address as {@code 192.0.2.1:18515} or {@code [::1]:18515}. */
    public static String text(InetSocketAddress address) {
        String ip = address.getAddress().getHostAddress();
        return (address.getAddress() instanceof Inet6Address ? "[" + ip + "]" : ip) + ":" + address.getPort();
    }
}

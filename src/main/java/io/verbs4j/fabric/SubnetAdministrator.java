package io.verbs4j.fabric;

import io.verbs4j.internal.base.Cleanup;
import io.verbs4j.internal.umad.SaClient;
import io.verbs4j.model.Gid;
import io.verbs4j.model.PathRecord;
import io.verbs4j.model.RdmaException;
import io.verbs4j.model.SubnetManager;
import io.verbs4j.model.SubnetNode;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Asks an InfiniBand subnet's administrator, through libibumad on Linux. It only reads. It needs access to {@code
 * /dev/infiniband/umad*}, which is root's by default. Thread-safe.
 *
 * <p>Each request is repeated until it is answered or the timeout ends, so a query outlives a manager that restarts or hands
 * over. A query throws {@link RdmaException} with the reason {@code PORT_DOWN} if the port is down or waits for a manager,
 * {@code TIMED_OUT} if no answer comes, and {@code CLOSED} if this object is closed meanwhile.
 */
public final class SubnetAdministrator implements AutoCloseable {
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);

    /** libibumad makes a path of the name. */
    private static final Pattern DEVICE_NAME = Pattern.compile("\\w[\\w.:-]{0,62}");

    private interface Query<T> {
        T run() throws InterruptedException;
    }

    private final SaClient client;
    private final Cleaner.Cleanable cleanable;

    private SubnetAdministrator(@Nullable String device, int port, Duration timeout) {
        if (device != null && !DEVICE_NAME.matcher(device).matches()) {
            throw new IllegalArgumentException("'" + device + "' is not a device's name");
        }
        if (port < 0 || port > 255) {
            throw new IllegalArgumentException("a port is from 1 to 255, or 0 for any, not " + port);
        }
        if (timeout.isNegative() || timeout.isZero()) {
            throw new IllegalArgumentException("the timeout must be positive, not " + timeout);
        }
        client = SaClient.open(device, port, timeout);
        cleanable = Cleanup.register(this, client::close);
    }

    /** Opens the host's first active InfiniBand port, with a timeout of 10 seconds. */
    public static SubnetAdministrator open() {
        return open(DEFAULT_TIMEOUT);
    }

    /** Opens the host's first active InfiniBand port. The timeout is for each request. */
    public static SubnetAdministrator open(Duration timeout) {
        return new SubnetAdministrator(null, 0, timeout);
    }

    /** Opens a port of a device, with a timeout of 10 seconds. Port 0 means its first active one. */
    public static SubnetAdministrator open(String device, int port) {
        return open(device, port, DEFAULT_TIMEOUT);
    }

    /** Opens a port of a device. Port 0 means its first active one. The timeout is for each request. */
    public static SubnetAdministrator open(String device, int port, Duration timeout) {
        return new SubnetAdministrator(Objects.requireNonNull(device), port, timeout);
    }

    /** Returns the name of the device that requests leave through. */
    public String device() {
        return client.device();
    }

    /** Returns the port that requests leave through, where every path starts. */
    public int port() {
        return client.port();
    }

    /** Returns the manager that is in charge of the port. */
    public SubnetManager manager() throws InterruptedException {
        return ask(client::manager);
    }

    /**
     * Returns every node that shares a partition with the port, in the order of their LIDs. If the administrator cannot send
     * them in one answer, this asks for each LID in turn.
     */
    public List<SubnetNode> nodes() throws InterruptedException {
        return ask(client::nodes);
    }

    /** Returns the node that has a LID, if any does. */
    public Optional<SubnetNode> node(int lid) throws InterruptedException {
        return ask(() -> client.node(lid));
    }

    /**
     * Returns a path to the port that has a LID, for {@link io.verbs4j.QueuePair#connect(io.verbs4j.model.Endpoint,
     * PathRecord)}. It can be travelled both ways.
     *
     * @throws RdmaException with the reason {@code UNREACHABLE} if there is none
     */
    public PathRecord pathTo(int lid) throws InterruptedException {
        return ask(() -> client.pathTo(lid));
    }

    /** Returns a path to the port that has a GID, as {@link #pathTo(int)} does for a LID. */
    public PathRecord pathTo(Gid gid) throws InterruptedException {
        return ask(() -> client.pathTo(gid));
    }

    private <T> T ask(Query<T> query) throws InterruptedException {
        try {
            client.checkOpen();
            return query.run();
        } finally {
            Reference.reachabilityFence(this); // The collector must not close the port under a query.
        }
    }

    /** Gives the port back, and ends the queries of other threads. Closing again does nothing. */
    @Override
    public void close() {
        cleanable.clean();
    }

    @Override
    public String toString() {
        return "subnet administrator of " + device() + " port " + port();
    }
}

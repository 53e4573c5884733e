package io.verbs4j.cli.run;

import io.verbs4j.cli.measure.ControlAddress;
import io.verbs4j.cli.measure.Observer;
import java.io.IOException;
import java.net.Socket;

/** Where a conductor's other ranks come from. */
public interface Peers {
    /** Waits for the connection with the next rank. */
    Socket next() throws IOException, InterruptedException;

    /** Returns what messages call a rank. */
    String name(int rank);

    /** Returns the one server of a test between two hosts. */
    static Peers server(ControlAddress control, Observer observer) {
        return new Peers() {
            @Override
            public Socket next() throws IOException {
                return control.open(observer);
            }

            @Override
            public String name(int rank) {
                return "the server";
            }
        };
    }
}

package io.verbs4j.examples;

import io.verbs4j.message.MessageChannel;
import io.verbs4j.message.MessageServer;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;

/** Copies a file through a connection, with the streams that a socket has. Give it a source and a new target, or nothing. */
public final class FileTransfer {
    private FileTransfer() {}

    public static void main(String[] arguments) throws Exception {
        if (arguments.length == 2) {
            copy(Path.of(arguments[0]), Path.of(arguments[1]));
            return;
        }
        Path folder = Files.createTempDirectory("transfer");
        Path source = Files.writeString(folder.resolve("source"), "0123456789".repeat(1_000_000));
        Path target = folder.resolve("target");
        copy(source, target);
        System.out.println(Files.mismatch(source, target) < 0 ? "the files are equal" : "the files differ");
        for (Path each : List.of(source, target, folder)) {
            Files.delete(each);
        }
    }

    private static void copy(Path source, Path target) throws Exception {
        try (InputStream file = Files.newInputStream(source);
                MessageServer server = MessageServer.bind(new InetSocketAddress(KeyValue.ownAddress(), 0));
                MessageChannel sender = MessageChannel.connect(server.localAddress())) {
            FutureTask<Long> receiving = new FutureTask<>(() -> {
                try (MessageChannel peer = server.accept()) {
                    return Files.copy(peer.inputStream(), target);
                }
            });
            new Thread(receiving).start();

            file.transferTo(sender.outputStream());
            sender.shutdownOutput();
            System.out.println("received " + receiving.get() + " bytes");
        }
    }
}

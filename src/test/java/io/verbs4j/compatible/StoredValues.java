package io.verbs4j.compatible;

import io.verbs4j.model.Access;
import io.verbs4j.model.Endpoint;
import io.verbs4j.model.Gid;
import io.verbs4j.model.QueuePairType;
import io.verbs4j.model.RemoteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A program for any release's jar. It prints endpoints and remote buffers, each as its bytes and then as its values. */
final class StoredValues {
    private StoredValues() {}

    /** Without arguments it makes seeded values. Otherwise it opens those that the arguments give in hexadecimal. */
    public static void main(String[] arguments) {
        for (int index = 0; index < arguments.length; index += 2) {
            print(Endpoint.fromBytes(HexFormat.of().parseHex(arguments[index])));
            print(RemoteBuffer.fromBytes(HexFormat.of().parseHex(arguments[index + 1])));
        }
        Random random = new Random(1);
        for (int count = 0; arguments.length == 0 && count < 100; count++) {
            byte[] gid = new byte[16];
            random.nextBytes(gid);
            print(Endpoint.builder(random.nextInt(1 << 24))
                    .type(List.of(QueuePairType.values()).get(random.nextInt(3)))
                    .sequenceNumber(random.nextInt(1 << 24))
                    .queueKey(random.nextInt())
                    .lid(random.nextInt(1 << 16))
                    .mtu(256 << random.nextInt(5))
                    .responderDepth(random.nextInt(256))
                    .gid(Gid.of(gid))
                    .build());
            Set<Access> rights = rights().filter(right -> random.nextBoolean()).collect(Collectors.toSet());
            print(RemoteBuffer.of(random.nextLong() >>> 2, random.nextLong() >>> 2, random.nextInt(), rights));
        }
    }

    private static Stream<Access> rights() {
        return Stream.of(Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC);
    }

    private static void print(Endpoint value) {
        System.out.println(HexFormat.of().formatHex(value.toBytes()) + " "
                + List.of(
                        value.type(),
                        value.number(),
                        value.sequenceNumber(),
                        value.queueKey(),
                        value.lid(),
                        value.mtu(),
                        value.responderDepth(),
                        HexFormat.of().formatHex(value.gid().toBytes())));
    }

    private static void print(RemoteBuffer value) {
        System.out.println(HexFormat.of().formatHex(value.toBytes()) + " "
                + List.of(
                        value.address(),
                        value.length(),
                        value.key(),
                        rights().filter(value::allows).toList()));
    }
}

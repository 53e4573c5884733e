package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.RegisteredBuffer;
import io.verbs4j.Segments;
import io.verbs4j.SendQueue;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.support.Rig;
import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.channels.Channels;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** An error about a buffer names the buffer. */
final class MisuseMessageTest {
    private final Rig rig = new Rig();

    @AfterEach
    void close() {
        rig.close();
    }

    private static void assertEachThrows(List<ThrowingCallable> calls, Class<?> type, String... words) {
        for (ThrowingCallable call : calls) {
            assertThatThrownBy(call).isInstanceOf(type).hasMessageContainingAll(words);
        }
    }

    @Test
    void aRangeErrorSaysWhetherTheBufferIsLocalOrRemote() {
        RegisteredBuffer local =
                rig.domain.allocate("ours", 16, Access.REMOTE_WRITE).buffer();
        RemoteBuffer remote = RemoteBuffer.of(4096, 16, 1);
        SendQueue sends = rig.near.sends();

        assertEachThrows(
                List.of(
                        () -> sends.send(0, local, 9, 8),
                        () -> sends.write(0, local, 9, 8, remote, 0),
                        () -> sends.read(0, local, 9, 8, remote, 0),
                        () -> rig.near.receives().receive(0, local, 9, 8),
                        () -> new Segments().add(local, 9, 8)),
                IndexOutOfBoundsException.class,
                "8 bytes at offset 9",
                "local memory region \"ours\" of 16 bytes");
        assertEachThrows(
                List.of(
                        () -> sends.write(0, local, 0, 8, remote, 9),
                        () -> sends.read(0, local, 0, 8, remote, 9),
                        () -> sends.stage(0, new SendRequest().write(remote, 9).add(local, 0, 8)),
                        () -> sends.stageRun(
                                0, new SendRequest().write(remote, 9).add(local, 0, 8), 1, 0, 0)),
                IndexOutOfBoundsException.class,
                "offset 9",
                "remote buffer of 16 bytes");
    }

    @Test
    void aWriteToReadOnlyMemoryNamesTheRegionAndTakesNothingFromItsSource() {
        RegisteredBuffer buffer = rig.domain
                .register("table", ByteBuffer.allocateDirect(32).alignedSlice(8).asReadOnlyBuffer())
                .buffer();
        ByteArrayInputStream source = new ByteArrayInputStream(new byte[8]);

        assertEachThrows(
                List.of(
                        () -> buffer.putByte(0, (byte) 1),
                        () -> buffer.putShort(0, (short) 1),
                        () -> buffer.putInt(0, 1),
                        () -> buffer.putLong(0, 1),
                        () -> buffer.putIntRelease(0, 1),
                        () -> buffer.putLongRelease(0, 1),
                        () -> buffer.putBytes(0, new byte[1]),
                        () -> buffer.putBytes(0, ByteBuffer.allocate(1)),
                        () -> buffer.readFrom(Channels.newChannel(source), 0, 8)),
                ReadOnlyBufferException.class,
                "\"table\"",
                "is read-only");
        assertThat(source.available()).isEqualTo(8);
    }
}

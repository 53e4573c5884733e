package io.verbs4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.verbs4j.BufferPool;
import io.verbs4j.CompletionHandler;
import io.verbs4j.Device;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.Segments;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.netty.ByteBufRequests;
import io.verbs4j.netty.RegisteredByteBufAllocator;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Outcomes;
import io.verbs4j.support.Outcomes.Outcome;
import io.verbs4j.support.Rig;
import io.verbs4j.support.TestDevice;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Posting Netty buffers. */
final class NettyRequestsTest {
    private final Rig rig = new Rig(builder -> builder.sendSegments(4).receiveSegments(4));
    private final BufferPool pool = rig.domain.bufferPool(1 << 20).build();
    private final RegisteredByteBufAllocator allocator = new RegisteredByteBufAllocator(pool);
    private final ByteBufRequests requests = new ByteBufRequests();

    @AfterEach
    void close() {
        rig.close();
    }

    private ByteBuf text(String content) {
        return allocator.buffer(content.length()).writeBytes(content.getBytes(StandardCharsets.US_ASCII));
    }

    private CompositeByteBuf composite(String... parts) {
        return allocator
                .compositeBuffer()
                .addComponents(true, Stream.of(parts).map(this::text).toList());
    }

    /** Sends a buffer, releasing it as soon as it is staged, into one of two parts. */
    private String sent(ByteBuf source) throws InterruptedException {
        ByteBuf target = composite("...", ".".repeat(40)).clear();
        assertThat(requests.send(rig.near.sends(), 1, source)).isTrue();
        source.release();
        rig.near.sends().submit();
        // The send waits for its receive, so its memory must not be lent again meanwhile.
        List<ByteBuf> others =
                Stream.generate(() -> text("#".repeat(20))).limit(10).toList();
        requests.receive(rig.far.receives(), 2, target);
        rig.far.receives().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
        String arrived = target.writerIndex((int)
                        Outcomes.awaitSuccess(rig.farCompletions, 1).get(0).length())
                .toString(StandardCharsets.US_ASCII);
        target.release();
        others.forEach(ByteBuf::release);
        assertThat(pool.lentBuffers()).isZero();
        return arrived;
    }

    @Test
    void slicesDuplicatesAndCompositesArePostedAndRetainedUntilTheyComplete() throws Exception {
        assertThat(sent(text("abcdefgh").skipBytes(2))).isEqualTo("cdefgh");
        assertThat(sent(text("abcdefgh").slice(1, 6).slice(1, 4).skipBytes(1))).isEqualTo("def");
        assertThat(sent(text("abcdefgh").duplicate().asReadOnly().skipBytes(7))).isEqualTo("h");
        assertThat(sent(composite("abc", "def", "ghi").skipBytes(1))).isEqualTo("bcdefghi");
        assertThat(sent(composite("abc", "def", "ghi").slice(2, 5))).isEqualTo("cdefg");
        assertThat(sent(allocator
                        .compositeBuffer()
                        .addComponents(true, composite("ab", "cd").slice(1, 2), text("e"))))
                .isEqualTo("bce");
        assertThat(sent(text("ab").writeZero(500).writerIndex(2))).isEqualTo("ab");
    }

    @Test
    void writesAndReadsUseTheBufferItself() throws Exception {
        RegisteredBuffer shared = rig.buffer(4096, Access.REMOTE_READ, Access.REMOTE_WRITE);
        // An inline write would be copied when it is staged.
        ByteBuf source = text("abcd").writeZero(rig.near.maxInline());
        ByteBuf target = allocator.buffer(8).writeByte('>');
        requests.write(rig.near.sends(), 1, source, shared.remote(), 2);
        source.setByte(3, 'X');
        requests.read(rig.near.sends(), 2, target, 3, shared.remote(), 3);
        rig.near.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 2);

        assertThat(target.writerIndex(4).toString(StandardCharsets.US_ASCII)).isEqualTo(">bcX");
        assertThat(List.of(source.release(), target.release())).containsOnly(true);
    }

    @Test
    void heapAndForeignBuffersAreRefusedByName() {
        ByteBuf mixed = composite("ab").addComponent(true, Unpooled.wrappedBuffer(new byte[2]));
        ByteBuf foreign = Unpooled.wrappedBuffer(ByteBuffer.allocateDirect(2));
        ByteBuf readOnly = allocator.buffer(8).asReadOnly();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> requests.send(rig.near.sends(), 0, mixed))
                .withMessageContaining("a heap buffer");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> requests.send(rig.near.sends(), 0, foreign))
                .withMessageContaining("a foreign direct buffer");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> requests.receive(rig.near.receives(), 0, readOnly))
                .withMessageContaining("read-only");
        assertThat(rig.near.sends().outstanding()).isZero();
        List.of(mixed, readOnly).forEach(ByteBuf::release);
    }

    @Test
    void nettysLeakDetectorFindsABufferThatWasNotReleased() throws Exception {
        ChildJvm.Result result =
                ChildJvm.run(List.of("-Dio.netty.leakDetection.level=paranoid"), Map.of(), Forgetful.class);

        assertThat(result.err()).contains("LEAK: ByteBuf.release()", "Forgetful.main");
    }

    static final class Forgetful {
        public static void main(String[] arguments) throws InterruptedException {
            try (Device device = TestDevice.open()) {
                ByteBufAllocator allocator = new RegisteredByteBufAllocator(
                        device.newProtectionDomain().bufferPool(1 << 20).build());
                for (int turn = 0; turn < 10; turn++) {
                    allocator.buffer(8);
                    System.gc();
                    Thread.sleep(10);
                }
            }
        }
    }

    @Test
    void aRequestWithOptionsTakesNettyBuffers() throws Exception {
        ByteBuf source = composite("ab", "cd");
        ByteBuf target = allocator.buffer(8);
        SendRequest request = new SendRequest().send().immediate(7);
        requests.addReadable(request.segments(), source);
        rig.far.setAttachment(target);
        rig.far.receives().receive(1, requests.addWritable(new Segments(), target));
        rig.far.receives().submit();
        rig.run(request);

        Outcome received = Outcomes.awaitSuccess(rig.farCompletions, 1).get(0);
        assertThat(((ByteBuf) received.queuePair().attachment()).toString(0, 4, StandardCharsets.US_ASCII)
                        + received.immediate())
                .isEqualTo("abcd7");
        List.of(source, target).forEach(ByteBuf::release);
    }

    @Test
    void aBufferCannotMoveUntilItsReceiveHasCompleted() throws Exception {
        ByteBuf target = allocator.buffer(64).writeByte('x').skipBytes(1);
        CompositeByteBuf many = allocator.compositeBuffer().addComponent(true, target.retainedDuplicate());
        requests.receive(rig.far.receives(), 1, target);
        rig.far.receives().submit();

        assertThatIllegalStateException().isThrownBy(() -> target.ensureWritable(1000));
        assertThatIllegalStateException().isThrownBy(target::discardReadBytes);
        assertThat(target.discardSomeReadBytes().readerIndex()).isOne();
        IntStream.range(0, 40).forEach(part -> many.addComponent(true, text("y")));
        assertThat(many.numComponents()).isEqualTo(41);

        ByteBuf source = text("abc");
        requests.send(rig.near.sends(), 2, source);
        source.ensureWritable(1000);
        rig.near.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
        CompletionHandler grow = CompletionHandler.throwing(
                done -> target.writerIndex(1 + (int) done.length()).ensureWritable(1000));
        assertThat(rig.farCompletions.poll(grow, 1, TestDevice.PATIENCE)).isOne();
        assertThat(target.toString(StandardCharsets.US_ASCII)).isEqualTo("abc");
        List.of(source, target, many).forEach(ByteBuf::release);
    }

    @Test
    void aReceiveIntoASliceLandsThere() throws Exception {
        ByteBuf whole = text("........");
        requests.receive(rig.far.receives(), 1, whole.slice(2, 5).writerIndex(1));
        rig.far.receives().submit();
        ByteBuf source = text("abc");
        requests.send(rig.near.sends(), 2, source);
        rig.near.sends().submit();
        Outcomes.awaitSuccess(rig.nearCompletions, 1);
        Outcomes.awaitSuccess(rig.farCompletions, 1);

        assertThat(whole.toString(StandardCharsets.US_ASCII)).isEqualTo("...abc..");
        List.of(source, whole).forEach(ByteBuf::release);
    }

    @Test
    void copiesThroughTheAddressThrowOnceThePoolIsClosed() {
        ByteBuf message = allocator.buffer(64).writeLong(42);
        ByteBuf foreign = PooledByteBufAllocator.DEFAULT.directBuffer(64).writeZero(8);
        pool.close();

        assertThatIllegalStateException().isThrownBy(() -> foreign.setBytes(0, message.slice(), 0, 8));
        assertThatIllegalStateException().isThrownBy(() -> foreign.getBytes(0, message, 0, 8));
        List.of(message, foreign).forEach(ByteBuf::release);
    }
}

package io.verbs4j.netty;

import io.netty.buffer.AbstractReferenceCountedByteBuf;
import io.netty.buffer.ByteBuf;
import io.verbs4j.RegisteredBuffer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;
import org.jspecify.annotations.Nullable;

/** Netty's accessors over a pooled buffer. They throw, and never touch freed memory, once its pool is closed. */
abstract class SlotByteBuf extends AbstractReferenceCountedByteBuf {
    private static final int STREAM_CHUNK = 8192;

    RegisteredBuffer slot;

    SlotByteBuf(RegisteredBuffer slot, int maxCapacity) {
        super(maxCapacity);
        this.slot = slot;
    }

    final RegisteredBuffer slot() {
        return slot;
    }

    @SuppressWarnings("deprecation") // still abstract
    @Override
    public ByteOrder order() {
        return ByteOrder.BIG_ENDIAN;
    }

    @Override
    public @Nullable ByteBuf unwrap() {
        return null;
    }

    @Override
    public boolean isDirect() {
        return true;
    }

    @Override
    public boolean isContiguous() {
        return true;
    }

    @Override
    public boolean hasArray() {
        return false;
    }

    @Override
    public byte[] array() {
        throw new UnsupportedOperationException("a direct buffer has no array");
    }

    @Override
    public int arrayOffset() {
        throw new UnsupportedOperationException("a direct buffer has no array");
    }

    @Override
    public boolean hasMemoryAddress() {
        return true;
    }

    @Override
    public long memoryAddress() {
        ensureAccessible();
        // Netty copies through this address without asking again.
        if (!slot.isOpen()) {
            throw new IllegalStateException("the memory of " + this + " has gone with its pool");
        }
        return slot.address();
    }

    @Override
    public int nioBufferCount() {
        return 1;
    }

    @Override
    public ByteBuffer nioBuffer(int index, int length) {
        checkIndex(index, length);
        return slot.unsafeView(index, length).order(ByteOrder.BIG_ENDIAN);
    }

    @Override
    public ByteBuffer internalNioBuffer(int index, int length) {
        return nioBuffer(index, length);
    }

    @Override
    public ByteBuffer[] nioBuffers(int index, int length) {
        return new ByteBuffer[] {nioBuffer(index, length)};
    }

    @Override
    public ByteBuf copy(int index, int length) {
        checkIndex(index, length);
        return alloc().directBuffer(length, maxCapacity()).writeBytes(this, index, length);
    }

    @Override
    protected byte _getByte(int index) {
        return slot.getByte(index);
    }

    @Override
    protected void _setByte(int index, int value) {
        slot.putByte(index, (byte) value);
    }

    @Override
    protected short _getShort(int index) {
        return Short.reverseBytes(slot.getShort(index));
    }

    @Override
    protected short _getShortLE(int index) {
        return slot.getShort(index);
    }

    @Override
    protected void _setShort(int index, int value) {
        slot.putShort(index, Short.reverseBytes((short) value));
    }

    @Override
    protected void _setShortLE(int index, int value) {
        slot.putShort(index, (short) value);
    }

    @Override
    protected int _getInt(int index) {
        return Integer.reverseBytes(slot.getInt(index));
    }

    @Override
    protected int _getIntLE(int index) {
        return slot.getInt(index);
    }

    @Override
    protected void _setInt(int index, int value) {
        slot.putInt(index, Integer.reverseBytes(value));
    }

    @Override
    protected void _setIntLE(int index, int value) {
        slot.putInt(index, value);
    }

    @Override
    protected long _getLong(int index) {
        return Long.reverseBytes(slot.getLong(index));
    }

    @Override
    protected long _getLongLE(int index) {
        return slot.getLong(index);
    }

    @Override
    protected void _setLong(int index, long value) {
        slot.putLong(index, Long.reverseBytes(value));
    }

    @Override
    protected void _setLongLE(int index, long value) {
        slot.putLong(index, value);
    }

    @Override
    protected int _getUnsignedMedium(int index) {
        return (_getShort(index) & 0xffff) << 8 | (_getByte(index + 2) & 0xff);
    }

    @Override
    protected int _getUnsignedMediumLE(int index) {
        return (_getShortLE(index) & 0xffff) | (_getByte(index + 2) & 0xff) << 16;
    }

    @Override
    protected void _setMedium(int index, int value) {
        _setShort(index, value >>> 8);
        _setByte(index + 2, value);
    }

    @Override
    protected void _setMediumLE(int index, int value) {
        _setShortLE(index, value);
        _setByte(index + 2, value >>> 16);
    }

    @Override
    public ByteBuf getBytes(int index, byte[] target, int targetIndex, int length) {
        checkDstIndex(index, length, targetIndex, target.length);
        slot.getBytes(index, target, targetIndex, length);
        return this;
    }

    @Override
    public ByteBuf setBytes(int index, byte[] source, int sourceIndex, int length) {
        checkSrcIndex(index, length, sourceIndex, source.length);
        slot.putBytes(index, source, sourceIndex, length);
        return this;
    }

    @Override
    public ByteBuf getBytes(int index, ByteBuffer target) {
        checkIndex(index, target.remaining());
        slot.getBytes(index, target);
        return this;
    }

    @Override
    public ByteBuf setBytes(int index, ByteBuffer source) {
        checkIndex(index, source.remaining());
        slot.putBytes(index, source);
        return this;
    }

    @Override
    public ByteBuf getBytes(int index, ByteBuf target, int targetIndex, int length) {
        checkDstIndex(index, length, targetIndex, target.capacity());
        target.setBytes(targetIndex, nioBuffer(index, length));
        return this;
    }

    @Override
    public ByteBuf setBytes(int index, ByteBuf source, int sourceIndex, int length) {
        checkSrcIndex(index, length, sourceIndex, source.capacity());
        source.getBytes(sourceIndex, nioBuffer(index, length));
        return this;
    }

    @Override
    public ByteBuf getBytes(int index, OutputStream out, int length) throws IOException {
        checkIndex(index, length);
        byte[] chunk = new byte[Math.min(length, STREAM_CHUNK)];
        for (int done = 0; done < length; done += chunk.length) {
            int part = Math.min(chunk.length, length - done);
            slot.getBytes((long) index + done, chunk, 0, part);
            out.write(chunk, 0, part);
        }
        return this;
    }

    @Override
    public int setBytes(int index, InputStream in, int length) throws IOException {
        checkIndex(index, length);
        byte[] bytes = new byte[length];
        int count = in.read(bytes);
        slot.putBytes(index, bytes, 0, Math.max(0, count));
        return count;
    }

    @Override
    public int getBytes(int index, GatheringByteChannel out, int length) throws IOException {
        return out.write(nioBuffer(index, length));
    }

    @Override
    public int getBytes(int index, FileChannel out, long position, int length) throws IOException {
        return out.write(nioBuffer(index, length), position);
    }

    @Override
    public int setBytes(int index, ScatteringByteChannel in, int length) throws IOException {
        try {
            return in.read(nioBuffer(index, length));
        } catch (ClosedChannelException e) {
            return -1;
        }
    }

    @Override
    public int setBytes(int index, FileChannel in, long position, int length) throws IOException {
        try {
            return in.read(nioBuffer(index, length), position);
        } catch (ClosedChannelException e) {
            return -1;
        }
    }
}

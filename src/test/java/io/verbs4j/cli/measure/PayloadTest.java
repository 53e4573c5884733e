package io.verbs4j.cli.measure;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Device;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.support.TestDevice;
import org.junit.jupiter.api.Test;

/** The check behind {@code --verify} can fail. */
final class PayloadTest {
    @Test
    void anyWrongByteAndAnyOtherMessageIsFound() {
        try (Device device = TestDevice.open()) {
            RegisteredBuffer buffer = device.newProtectionDomain().allocate(64).buffer();
            Payload payload = new Payload(buffer);
            Round round = Round.counted(21, 1);
            long key = Payload.key(round, true, 0);
            for (int at = 0; at < 21; at++) {
                payload.fill(3, 21, key);
                payload.check(3, 21, key);
                assertThatThrownBy(() -> payload.check(3, 21, Payload.key(round, true, 1)))
                        .isInstanceOf(CommandFailure.class);
                buffer.putByte(3 + at, (byte) (buffer.getByte(3 + at) ^ 0x10));
                assertThatThrownBy(() -> payload.check(3, 21, key)).hasMessageContaining("byte " + at + " of");
            }
        }
    }
}

package io.verbs4j.contract.message;

import static io.verbs4j.support.MessageRig.next;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.message.MessageChannel;
import io.verbs4j.support.MessageRig;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** One end of a {@link Conversation}. A second channel carries the cues by which the two keep in step. */
record Side(MessageRig rig, MessageChannel channel, MessageChannel cues) {
    void cue(String text) throws IOException {
        cues.send(text.getBytes(StandardCharsets.UTF_8));
    }

    void awaitCue(String text) throws IOException {
        assertThat(next(cues)).asString().isEqualTo(text);
    }

    void expect(byte[] message) throws IOException {
        assertThat(Arrays.mismatch(next(channel), message)).isEqualTo(-1);
    }
}

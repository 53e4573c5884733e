package io.verbs4j.contract.message;

import static io.verbs4j.support.ConnectionRig.await;

import io.verbs4j.support.MessageRig;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(300)
final class ConversationTest {
    @ParameterizedTest
    @EnumSource
    void onOneHost(Conversation conversation) throws Exception {
        try (MessageRig rig = new MessageRig()) {
            Future<?> serving = rig.threads.submit(() -> {
                Conversation.serve(rig);
                return null;
            });
            conversation.join(rig, rig.server.localAddress());
            await(serving);
        }
    }
}

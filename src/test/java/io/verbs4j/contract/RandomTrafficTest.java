package io.verbs4j.contract;

import static io.verbs4j.support.TestDevice.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.model.Capability;
import io.verbs4j.model.Operation;
import io.verbs4j.model.RemoteBuffer;
import io.verbs4j.model.RequestFailure;
import io.verbs4j.support.Rig;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Mixes every operation, signaled and not, some with bad keys, and checks the bytes inside each callback. */
final class RandomTrafficTest {
    private static final int REQUESTS = 16;
    private static final int AREA = 256 << 10;

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void aCallbackComesOnceInOrderAndOnlyForWhatHasHappened(long seed) throws Exception {
        SplittableRandom random = new SplittableRandom(seed);
        for (int connection = 0; connection < 3; connection++) {
            try (Rig rig = new Rig()) {
                Traffic traffic = new Traffic(rig, random);
                traffic.round(-1);
                traffic.round(-1);
                traffic.round(random.nextInt(REQUESTS));
            }
        }
    }

    private static final class Traffic implements CompletionHandler {
        private final Rig rig;
        private final SplittableRandom random;
        private final List<Operation> operations =
                new ArrayList<>(List.of(Operation.READ, Operation.READ, Operation.WRITE, Operation.SEND));

        /** Whether a write or a send completes only once the peer has it. */
        private final boolean acknowledged;

        /** Each request has an area of its own in both buffers. */
        private final RegisteredBuffer local;

        private final RegisteredBuffer remote;
        private final Operation[] asked = new Operation[REQUESTS];
        private final byte[][] expected = new byte[REQUESTS][];
        private int bad;
        private int next;

        Traffic(Rig rig, SplittableRandom random) {
            this.rig = rig;
            this.random = random;
            acknowledged = rig.device.supports(Capability.ACKNOWLEDGED_DELIVERY);
            List<Access> rights = new ArrayList<>(List.of(Access.REMOTE_READ, Access.REMOTE_WRITE));
            if (rig.device.supports(Capability.ATOMICS)) {
                operations.add(Operation.FETCH_AND_ADD);
                rights.add(Access.REMOTE_ATOMIC);
            }
            local = rig.buffer(REQUESTS * AREA, Access.REMOTE_WRITE);
            remote = rig.buffer(REQUESTS * AREA, rights.toArray(Access[]::new));
        }

        /** Runs some batches, in which one request may have a bad key. */
        void round(int badRequest) throws InterruptedException {
            bad = badRequest;
            next = 0;
            int sends = 0;
            for (int token = 0; token < REQUESTS; token++) {
                do {
                    asked[token] = operations.get(random.nextInt(operations.size()));
                } while (token == bad && !failsWithBadKey(asked[token]));
                if (asked[token] == Operation.SEND) {
                    rig.receive(token, remote, area(token), AREA);
                    sends++;
                }
            }
            for (int token = 0; token < REQUESTS; token++) {
                stage(token);
                if (token == REQUESTS - 1 || random.nextInt(8) == 0) {
                    rig.near.sends().submit();
                } else if (random.nextInt(4) == 0) {
                    rig.near.sends().submitUnsignaled();
                }
            }
            while (next < REQUESTS) {
                assertThat(rig.nearCompletions.poll(this, 1 + random.nextInt(4), PATIENCE))
                        .as("callbacks after %d of %s", next, Arrays.toString(asked))
                        .isPositive();
            }
            if (bad < 0) {
                checkArrivals(sends);
            }
        }

        private boolean failsWithBadKey(Operation operation) {
            return operation != Operation.SEND && (acknowledged || operation != Operation.WRITE);
        }

        private static long area(long token) {
            return token * AREA;
        }

        private void stage(int token) {
            Operation operation = asked[token];
            int length = operation == Operation.FETCH_AND_ADD ? 8 : 1 + random.nextInt(1 << (2 * random.nextInt(10)));
            expected[token] = new byte[length];
            random.nextBytes(expected[token]);
            boolean fetches = operation == Operation.READ || operation == Operation.FETCH_AND_ADD;
            (fetches ? remote : local).putBytes(area(token), expected[token]);
            RemoteBuffer good = remote.remote();
            RemoteBuffer target =
                    token == bad ? RemoteBuffer.of(good.address(), good.length(), good.key() ^ 0x5500) : good;
            SendRequest request =
                    switch (operation) {
                        case READ -> new SendRequest().read(target, area(token));
                        case WRITE -> new SendRequest().write(target, area(token));
                        case SEND -> new SendRequest().send();
                        default -> new SendRequest().fetchAndAdd(target, area(token), 1);
                    };
            request.add(local, area(token), length);
            assertThat(rig.near.sends().stage(token, random.nextInt(5) == 0 ? request.signaled() : request))
                    .isTrue();
        }

        private void checkArrivals(int sends) throws InterruptedException {
            CompletionHandler check = CompletionHandler.throwing(arrival -> checkBytes(remote, (int) arrival.token()));
            for (int left = sends; left > 0; left--) {
                assertThat(rig.farCompletions.poll(check, 1, PATIENCE)).isOne();
            }
            // A read is served after the writes before it have been placed.
            rig.run(new SendRequest().read(remote.remote(), AREA - 1).add(local, AREA - 1, 1));
            for (int token = 0; token < REQUESTS; token++) {
                if (asked[token] == Operation.WRITE) {
                    checkBytes(remote, token);
                }
            }
        }

        private void checkBytes(RegisteredBuffer buffer, int token) {
            assertThat(Arrays.mismatch(buffer.getBytes(area(token), expected[token].length), expected[token]))
                    .as("the first wrong byte of %s %d in %s", asked[token], token, Arrays.toString(asked))
                    .isEqualTo(-1);
        }

        @Override
        public void onSuccess(Completion completion) {
            int token = next++;
            assertThat(completion.token()).isEqualTo(token).isNotEqualTo(bad);
            assertThat(completion.operation()).isEqualTo(asked[token]);
            if (asked[token] == Operation.READ || asked[token] == Operation.FETCH_AND_ADD) {
                checkBytes(local, token);
            } else if (acknowledged && asked[token] == Operation.WRITE) {
                checkBytes(remote, token);
            }
        }

        @Override
        public void onFailure(Completion completion, RequestFailure failure) {
            assertThat(completion.token()).isEqualTo(next++);
            assertThat(bad).as(failure.message()).isNotNegative();
        }
    }
}

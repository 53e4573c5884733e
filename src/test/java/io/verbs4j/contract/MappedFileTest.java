package io.verbs4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.MemoryRegion;
import io.verbs4j.RegisteredBuffer;
import io.verbs4j.SendRequest;
import io.verbs4j.model.Access;
import io.verbs4j.support.Rig;
import java.nio.ReadOnlyBufferException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class MappedFileTest {
    @Test
    void aPeerReadsARangeOfAReadOnlyFile(@TempDir Path folder) throws Exception {
        byte[] bytes = new byte[100_000];
        new Random(1).nextBytes(bytes);
        Path file = Files.write(folder.resolve("table"), bytes);
        try (Rig rig = new Rig();
                MemoryRegion region = rig.domain.registerFile(file, 70_001, 20_000, Access.REMOTE_READ)) {
            RegisteredBuffer copy = rig.readTarget(100);
            rig.run(new SendRequest().read(region.buffer().remote(), 19_900).add(copy, 0, 100));
            assertThat(copy.getBytes(0, 100)).isEqualTo(Arrays.copyOfRange(bytes, 89_901, 90_001));
            assertThatThrownBy(() -> region.buffer().putByte(0, (byte) 1)).isInstanceOf(ReadOnlyBufferException.class);
            assertThatThrownBy(() -> rig.domain.registerFile(file, 1, 100_000))
                    .hasMessageContaining("which has 100000");
        }
    }
}

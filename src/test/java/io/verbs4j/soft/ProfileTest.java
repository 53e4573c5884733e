package io.verbs4j.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Device;
import io.verbs4j.Rdma;
import io.verbs4j.model.Limit;
import io.verbs4j.support.ChildJvm;
import io.verbs4j.testing.SoftwareDevice;
import io.verbs4j.testing.SoftwareDevice.Profile;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Choosing a profile. The C tests check what each one does. */
final class ProfileTest {
    @Test
    void theVariableChoosesTheFirstProfileAndTheApiTheNext() throws Exception {
        ChildJvm.Result result = run("mana");
        assertThat(result.out().lines())
                .as("%s", result)
                .containsExactly("MANA 15", "DEFAULT 32", "MLX5 30", "IWARP 4", "MANA 15");
    }

    @Test
    void anUnknownNameIsRefusedWithTheNamesThatExist() throws Exception {
        ChildJvm.Result result = run("mlx4");
        assertThat(result.status()).isNotZero();
        assertThat(result.err())
                .containsPattern("RdmaException.*SOFTVERBS_PROFILE is \"mlx4\"; use mlx5, iwarp, mana, efa or default");
    }

    private static ChildJvm.Result run(String profile) throws Exception {
        return ChildJvm.run(List.of(), Map.of("SOFTVERBS_PROFILE", profile), EachProfile.class);
    }

    static final class EachProfile {
        public static void main(String[] arguments) {
            describe();
            for (Profile profile : Profile.values()) {
                SoftwareDevice.setProfile(profile);
                describe();
            }
        }

        private static void describe() {
            try (Device device = Rdma.open("soft0")) {
                Profile profile = SoftwareDevice.profile();
                System.out.println(profile + " " + device.info().limit(Limit.SEGMENTS));
                assertThatThrownBy(
                                () -> SoftwareDevice.setProfile(profile == Profile.MLX5 ? Profile.MANA : Profile.MLX5))
                        .isInstanceOf(IllegalStateException.class);
            }
        }
    }
}

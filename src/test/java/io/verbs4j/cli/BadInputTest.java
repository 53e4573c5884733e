package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.support.ChildJvm;
import io.verbs4j.support.Cli;
import io.verbs4j.testing.SoftwareDevice;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each mistake gives one message and the right status. */
final class BadInputTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            pingpong -s -1                             | 2 | not a size
            pingpong -s abc                            | 2 | not a size
            pingpong -s 2G                             | 2 | --size must be
            pingpong -n -1                             | 2 | --iters must not be negative
            pingpong -n 0                              | 2 | --iters must be from 1
            pingpong -a -s 8                           | 2 | either --size or --all
            pingpong --ranks 3                         | 2 | even number
            pingpong --ranks 2 --listen                | 2 | neither HOST nor --listen
            pingpong --peer netperf 127.0.0.1          | 2 | must be rc-pingpong
            pingpong --peer rc-pingpong                | 2 | needs HOST or --listen
            pingpong --listen 127.0.0.1                | 2 | either HOST or --listen
            pingpong -p 70000 127.0.0.1                | 2 | --port must be
            bw --op jump                               | 2 | write, read or send
            bw -s 0                                    | 2 | --size must be
            bw -t 4 -l 5                               | 2 | --post-list must be from 1 to 4
            bw -q 1024 -s 4M                           | 2 | would pin
            bw -D 1 -n 5                               | 2 | either --iters or --duration
            bw --json --csv                            | 2 | either --csv or --json
            leak --exit never                          | 2 | --exit
            leak --regions 0                           | 2 | --regions must be
            frobnicate                                 | 2 | frobnicate
            pingpong -d mlx9_9                         | 1 | mlx9_9
            devices -d mlx9_9                          | 1 | mlx9_9
            leak -d mlx9_9                             | 1 | mlx9_9
            pingpong -d soft0 -i 2                     | 1 | no port 2
            pingpong -d soft0 -x 9                     | 1 | no GID at index 9
            pingpong -d soft0 -I 4000                  | 1 | maxInline 4000
            bw -d soft0 --report /nowhere/at/all.html  | 1 | its folder does not exist
            with-soft /nowhere/at/all                  | 1 | /nowhere/at/all
            """)
    void isNamed(String words, int status, String message) {
        ChildJvm.Result result = Cli.run(words);

        assertThat(Cli.failure(result, status)).contains(message);
        assertThat(result.out()).isEmpty();
    }

    @Test
    void aPortThatIsDownIsNamed() {
        SoftwareDevice.setPortUp("soft0", false);
        try {
            assertThat(Cli.failure(Cli.run("pingpong -d soft0"), 1)).contains("is down");
        } finally {
            SoftwareDevice.reset();
        }
    }

    @Test
    void debugAddsTheStackTrace() {
        assertThat(Cli.run("pingpong -d mlx9_9 --debug").err()).contains("\tat io.verbs4j.Rdma");
    }
}

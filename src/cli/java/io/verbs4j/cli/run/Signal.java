package io.verbs4j.cli.run;

/** The messages of the handshake. The conductor sends a request, and the rank answers it. */
enum Signal {
    /** Says only that the sender is alive. */
    BEAT,
    /** Carries the text of the sender's failure, and is its last message. */
    FAILED,
    /** Carries the settings. The answer is a connectInfo. */
    SET_UP,
    /** Carries the partner's connectInfo. */
    CONNECT,
    /** Carries a round. A rank that follows answers, and then runs it at once. */
    PREPARE,
    /** Has a rank that leads run the round. */
    GO,
    /** Has a rank verify what the round brought. */
    CHECK,
    /** Ends the test. */
    FINISH,
    CONNECT_INFO,
    READY,
    TIMING,
    /** Says that the rank has closed its device. */
    FINISHED
}

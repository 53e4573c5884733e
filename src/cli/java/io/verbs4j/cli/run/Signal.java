package io.verbs4j.cli.run;

/** The kinds of message of the handshake. The conductor sends a request, and the rank answers it. */
enum Signal {
    /** Says only that the sender is alive. */
    BEAT,
    /** Carries the text of the sender's failure, and is its last message. */
    FAILED,
    /** Carries the rank's role. The answer is {@link #CONNECT_INFO}. */
    SET_UP,
    /** Carries the partner's {@link ConnectInfo}. */
    CONNECT,
    /** Has a leader send a marker on each queue pair, and a follower wait for them. The answer is {@link #TARGETS}. */
    GREET,
    /** Carries the partner's targets. */
    START,
    /** Carries a round. A rank that follows answers, and then runs it at once. */
    PREPARE,
    /** Has a rank that leads run the round. The answer is {@link #TIMING}, which a follower also sends. */
    GO,
    /** Has a rank verify what the round brought. The answer is {@link #COMPARED}. */
    CHECK,
    /** Ends the test. */
    FINISH,
    CONNECT_INFO,
    TARGETS,
    /** Answers a request that has no answer of its own. */
    READY,
    TIMING,
    COMPARED,
    /** Says that the rank has closed its device. */
    FINISHED,
    /** A rank of a mesh introduces itself to rank 0. */
    JOIN,
    /** Has a rank of a mesh serve one pair. The answers are {@link #LISTENING}, and later {@link #OUTCOME}. */
    SERVE,
    LISTENING,
    /** Has a rank of a mesh run the test against the address in the body. The answer is {@link #OUTCOME}. */
    LEAD,
    OUTCOME
}

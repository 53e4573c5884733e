// The only calls from a lower folder to a higher one. From the lowest, the folders are base, shm,
// entry, verbs, cm and service. test/check-layers refuses any other upward call.
#pragma once

struct record;

// In verbs.
void record_deliver(const struct record *record, const char *data);
void qps_settle(void);

// In cm.
void cm_deliver(const char *data);
void cm_retry(void);

// In service.
void faults_start_clock(void);
int node_start(void);
void node_stop(void);
void node_abandon(void);

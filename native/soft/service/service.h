// The service thread, and the faults that tests inject.
#pragma once

#include "cm/cm.h"

int faults_configure(void);
uint64_t faults_run(uint64_t time);

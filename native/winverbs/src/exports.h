/* What the DLL exports. All but the first are for tests: see docs/windows.md. */
#pragma once

#include "interfaces.h"

#ifndef EXPORT
#define EXPORT __declspec(dllimport)
#endif

enum { VIOLATION_EXIT_STATUS = 70 };

EXPORT HRESULT WvGetObject(REFIID iid, void **provider);
EXPORT INT64 WvStandInReferences(void);
EXPORT INT64 WvStandInLockedPages(void);
EXPORT void WvStandInFailCall(INT64 n);
EXPORT const char *WvStandInFailedCall(void);
EXPORT void WvStandInTimeOutNextConnect(void);
EXPORT void WvStandInSetPort(INT64 device_index, INT64 up);
EXPORT void WvStandInFailDevice(INT64 device_index);
EXPORT INT64 WvStandInResolvePath(const void *input60, void *path64);

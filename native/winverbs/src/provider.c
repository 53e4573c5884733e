/* IWVProvider: the entry point, and the list of devices. */
#include "standin.h"

static struct adapter *adapter_named(NET64 guid) {
  for (int a = 0; a < ADAPTERS; a++)
    if (adapters[a].guid == guid) return &adapters[a];
  return NULL;
}

static HANDLE GetFileHandle(void *self) {
  METHOD(provider, provider, PROVIDER);
  return provider->file;
}

static HRESULT QueryDeviceList(void *self, NET64 *guids, SIZE_T *bytes) {
  METHOD(provider, provider, PROVIDER);
  FALLIBLE("Provider.QueryDeviceList", from_kernel(WV_NO_MEMORY));
  for (SIZE_T a = 0; guids && a < ADAPTERS && a < *bytes / sizeof *guids; a++)
    guids[a] = adapters[a].guid;
  *bytes = ADAPTERS * sizeof *guids;
  return WV_SUCCESS;
}

static HRESULT QueryDevice(void *self, NET64 guid, WV_DEVICE_ATTRIBUTES *out) {
  METHOD(provider, provider, PROVIDER);
  FALLIBLE("Provider.QueryDevice", VERB_FAILED);
  if (!adapter_named(guid)) return WV_NOT_FOUND;
  describe_adapter(adapter_named(guid), out);
  return WV_SUCCESS;
}

static HRESULT TranslateAddress(void *self, SOCKADDR *address, WV_DEVICE_ADDRESS *out) {
  METHOD(provider, provider, PROVIDER);
  FALLIBLE("Provider.TranslateAddress", from_kernel(WV_NO_MEMORY));
  WV_GID gid;
  if (!gid_of(address, &gid) || !adapter_with(&gid)) return WV_NOT_FOUND;
  *out = device_address(adapter_with(&gid));
  return WV_SUCCESS;
}

static HRESULT OpenDevice(void *self, NET64 guid, void **out) {
  METHOD(provider, provider, PROVIDER);
  FALLIBLE("Provider.OpenDevice", VERB_FAILED);
  if (!adapter_named(guid)) return WV_NOT_FOUND;
  *out = device_new(provider, adapter_named(guid));
  return WV_SUCCESS;
}

static HRESULT CreateConnectEndpoint(void *self, void **out) {
  METHOD(provider, provider, PROVIDER);
  FALLIBLE("Provider.CreateConnectEndpoint", from_kernel(WV_NO_MEMORY));
  *out = endpoint_new(provider);
  return WV_SUCCESS;
}

static HRESULT not_implemented(void) {
  return E_NOTIMPL;
}

static HRESULT CreateDatagramEndpoint(void *self, void **out) {
  /* The caller removes the arguments on x64, so one function serves every signature. */
  static void *const methods[sizeof(IWVDatagramEndpoint) / sizeof(void *)] = {
      QueryInterface,
      AddRef,
      Release,
      CancelOverlappedRequests,
      GetOverlappedResult,
      [5 ... 14] = not_implemented};
  METHOD(provider, provider, PROVIDER);
  FALLIBLE("Provider.CreateDatagramEndpoint", from_kernel(WV_NO_MEMORY));
  *out = object_new(sizeof(struct object), DATAGRAM_ENDPOINT, methods, &IID_IWVDatagramEndpoint,
                    provider, NULL);
  return WV_SUCCESS;
}

static const IWVProvider methods = {
    UNKNOWN_METHODS,
    .GetFileHandle = GetFileHandle,
    .QueryDeviceList = QueryDeviceList,
    .QueryDevice = QueryDevice,
    .TranslateAddress = TranslateAddress,
    .OpenDevice = OpenDevice,
    .CreateConnectEndpoint = CreateConnectEndpoint,
    .CreateDatagramEndpoint = CreateDatagramEndpoint,
};

/* The real library starts Winsock when it finds no provider, and cleans it up after the last one.
 */
static int providers, winsock_starts;
static DWORD creation_pause;

static void destroy(void *self) {
  requests_close_file(self);
  CloseHandle(((struct provider *)self)->file);
  if (!--providers && --winsock_starts < 0)
    violation("Release", "WSACleanup ran once too often, since a creation overlapped a release");
}

/* Widens the gap between a creation's test of the counter and its count. */
EXPORT void WvStandInPauseCreations(INT64 milliseconds) {
  LOCKED;
  creation_pause = (DWORD)milliseconds;
}

EXPORT HRESULT WvGetObject(REFIID iid, void **out) {
  LOCKED;
  *out = NULL;
  if (!IsEqualGUID(iid, &IID_IWVProvider)) return E_NOINTERFACE;
  FALLIBLE("WvGetObject", WV_FILE_NOT_FOUND);
  if (!providers) winsock_starts++;
  DWORD pause = creation_pause;
  ReleaseSRWLockExclusive(&big_lock); /* the real library has no lock here */
  if (pause) Sleep(pause);
  AcquireSRWLockExclusive(&big_lock);
  providers++;
  worker_start();
  struct provider *provider =
      object_new(sizeof *provider, PROVIDER, &methods, &IID_IWVProvider, NULL, destroy);
  provider->file = overlapped_file_new();
  *out = provider;
  return WV_SUCCESS;
}

EXPORT HRESULT DllCanUnloadNow(void) {
  LOCKED;
  return live[PROVIDER] ? S_FALSE : S_OK;
}

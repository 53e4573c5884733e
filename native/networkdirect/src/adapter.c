/* IND2Provider and IND2Adapter. One adapter has 127.0.0.1 and ::1, the other 127.0.0.2. */
#include "link.h"

#define FIRST_ID 0x024E44FFFE000001ull

bool mx, late;

static int addresses_of(int index, SOCKADDR_INET *out) {
  memset(out, 0, 2 * sizeof *out);
  out[0].Ipv4.sin_family = AF_INET;
  out[0].Ipv4.sin_addr.s_addr = swap32(INADDR_LOOPBACK + index);
  out[1].Ipv6.sin6_family = AF_INET6;
  out[1].Ipv6.sin6_addr.s6_addr[15] = 1;
  return index ? 1 : 2;
}

static bool same_host(const SOCKADDR_INET *a, const SOCKADDR_INET *b) {
  return a->si_family == b->si_family &&
         (a->si_family == AF_INET ? a->Ipv4.sin_addr.s_addr == b->Ipv4.sin_addr.s_addr
                                  : !memcmp(&a->Ipv6.sin6_addr, &b->Ipv6.sin6_addr, 16));
}

int adapter_with(const SOCKADDR_INET *address) {
  SOCKADDR_INET own[2];
  for (int index = 0; index < ADAPTERS; index++)
    for (int at = addresses_of(index, own); at--;)
      if (same_host(address, &own[at])) return index;
  return -1;
}

ULONG address_size(const SOCKADDR_INET *address) {
  return address->si_family == AF_INET ? sizeof address->Ipv4 : sizeof address->Ipv6;
}

bool read_address(const SOCKADDR *address, ULONG bytes, SOCKADDR_INET *out) {
  memset(out, 0, sizeof *out);
  out->si_family = address->sa_family;
  if ((out->si_family != AF_INET && out->si_family != AF_INET6) || bytes < address_size(out))
    return false;
  memcpy(out, address, address_size(out));
  return true;
}

void resolve_wildcard(const struct adapter *adapter, SOCKADDR_INET *address) {
  SOCKADDR_INET wildcard = {.Ipv6.sin6_family = address->si_family}, own[2];
  USHORT port = address->Ipv4.sin_port;
  for (int at = addresses_of(adapter->index, own); at--;)
    if (same_host(address, &wildcard) && own[at].si_family == address->si_family)
      *address = own[at];
  address->Ipv4.sin_port = port;
}

/* The entries point into the same buffer. */
static HRESULT list_addresses(int first, int end, SOCKET_ADDRESS_LIST *list, ULONG *bytes) {
  SOCKADDR_INET all[2 * ADAPTERS];
  int count = 0;
  for (int index = first; index < end; index++) count += addresses_of(index, all + count);
  ULONG head = offsetof(SOCKET_ADDRESS_LIST, Address) + count * sizeof(SOCKET_ADDRESS),
        room = *bytes;
  *bytes = head + count * sizeof *all;
  if (!list || room < *bytes) return ND_BUFFER_OVERFLOW;
  SOCKADDR_INET *copies = memcpy((char *)list + head, all, count * sizeof *all);
  SOCKET_ADDRESS *entries = list->Address;
  list->iAddressCount = count;
  for (int at = 0; at < count; at++)
    entries[at] = (SOCKET_ADDRESS){(SOCKADDR *)&copies[at], (INT)address_size(&copies[at])};
  return ND_SUCCESS;
}

static HRESULT CreateOverlappedFile(void *self, HANDLE *file) {
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.CreateOverlappedFile", adapter);
  *file = overlapped_file_new();
  return ND_SUCCESS;
}

static HRESULT Query(void *self, ND2_ADAPTER_INFO *out, ULONG *bytes) {
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.Query", adapter);
  ULONG version = out && *bytes >= sizeof *out ? out->InfoVersion : ND_VERSION_2;
  if (version != ND_VERSION_2 && (mx || version != 1)) return ND_NOT_SUPPORTED;
  ND2_ADAPTER_INFO info = {
      .InfoVersion = version,
      .VendorId = 0x4E44,
      .DeviceId = 1,
      .AdapterId = FIRST_ID + adapter->index,
      .MaxRegistrationSize = 1ull << 40,
      .MaxInitiatorSge = MAX_INITIATOR_SGE,
      .MaxReceiveSge = MAX_RECEIVE_SGE,
      .MaxReadSge = MAX_READ_SGE,
      .MaxTransferLength = MAX_TRANSFER,
      .MaxInlineDataSize = mx ? 0 : MAX_INLINE, /* although inline requests work */
      .MaxInboundReadLimit = MAX_INBOUND_READS,
      .MaxOutboundReadLimit = MAX_OUTBOUND_READS,
      .MaxReceiveQueueDepth = MAX_DEPTH,
      .MaxInitiatorQueueDepth = MAX_DEPTH,
      .MaxSharedReceiveQueueDepth = MAX_DEPTH,
      .MaxCompletionQueueDepth = MAX_CQ_DEPTH,
      .InlineRequestThreshold = 128,
      .LargeRequestThreshold = 1 << 16,
      .MaxCallerData = CALLER_DATA,
      .MaxCalleeData = CALLEE_DATA,
      .AdapterFlags = ND_ADAPTER_FLAG_IN_ORDER_DMA_SUPPORTED |
                      ND_ADAPTER_FLAG_LOOPBACK_CONNECTIONS_SUPPORTED |
                      (mx ? 0 : ND_ADAPTER_FLAG_CQ_RESIZE_SUPPORTED),
  };
  return copy_out(out, bytes, &info, sizeof info);
}

static HRESULT QueryAddressList(void *self, SOCKET_ADDRESS_LIST *list, ULONG *bytes) {
  METHOD(adapter, adapter, ADAPTER);
  VERB("Adapter.QueryAddressList", adapter);
  return list_addresses(adapter->index, adapter->index + 1, list, bytes);
}

static const IND2Adapter adapter_methods = {
    UNKNOWN_METHODS,
    .CreateOverlappedFile = CreateOverlappedFile,
    .Query = Query,
    .QueryAddressList = QueryAddressList,
    .CreateCompletionQueue = CreateCompletionQueue,
    .CreateMemoryRegion = CreateMemoryRegion,
    .CreateMemoryWindow = CreateMemoryWindow,
    .CreateSharedReceiveQueue = CreateSharedReceiveQueue,
    .CreateQueuePair = CreateQueuePair,
    .CreateQueuePairWithSrq = CreateQueuePairWithSrq,
    .CreateConnector = CreateConnector,
    .CreateListener = CreateListener,
};

static HRESULT QueryAllAddresses(void *self, SOCKET_ADDRESS_LIST *list, ULONG *bytes) {
  METHOD(object, provider, PROVIDER);
  FALLIBLE("Provider.QueryAddressList", ND_NO_MEMORY);
  return list_addresses(0, ADAPTERS, list, bytes);
}

static HRESULT ResolveAddress(void *self, const SOCKADDR *address, ULONG bytes, UINT64 *id) {
  METHOD(object, provider, PROVIDER);
  FALLIBLE("Provider.ResolveAddress", ND_NO_MEMORY);
  SOCKADDR_INET given;
  if (!read_address(address, bytes, &given) || adapter_with(&given) < 0) return ND_INVALID_ADDRESS;
  *id = FIRST_ID + adapter_with(&given);
  return ND_SUCCESS;
}

static HRESULT OpenAdapter(void *self, REFIID iid, UINT64 id, void **out) {
  static const struct class class = {
      ADAPTER, sizeof(struct adapter), &adapter_methods, &IID_IND2Adapter, false, NULL};
  METHOD(object, provider, PROVIDER);
  FALLIBLE("Provider.OpenAdapter", ND_NO_MEMORY);
  if (id - FIRST_ID >= ADAPTERS) return ND_INVALID_PARAMETER;
  HRESULT result = instance_new(&class, NULL, iid, NULL, out);
  if (result == ND_SUCCESS) ((struct adapter *)*out)->index = (int)(id - FIRST_ID);
  return result;
}

static void start(void) {
  static bool started;
  if (started) return;
  started = true;
  char words[32] = "";
  GetEnvironmentVariableA("NETWORKDIRECT_STAND_IN", words, sizeof words);
  mx = strstr(words, "mx");
  late = strstr(words, "late");
  worker_start();
}

EXPORT HRESULT WINAPI DllGetClassObject(REFGUID provider_id, REFIID iid, void **out) {
  static const IND2Provider methods = {UNKNOWN_METHODS, .QueryAddressList = QueryAllAddresses,
                                       .ResolveAddress = ResolveAddress,
                                       .OpenAdapter = OpenAdapter};
  static const struct class class = {
      PROVIDER, sizeof(struct object), &methods, &IID_IND2Provider, false, NULL};
  (void)provider_id;
  LOCKED;
  start();
  FALLIBLE("DllGetClassObject", ND_NO_MEMORY);
  return instance_new(&class, NULL, iid, NULL, out);
}

EXPORT HRESULT WINAPI DllCanUnloadNow(void) {
  LOCKED;
  return total_references ? S_FALSE : S_OK;
}

/* Sets `mx` from bit 0 and `late` from bit 1, and returns the old bits. */
EXPORT INT64 NdStandInBehave(INT64 bits) {
  LOCKED;
  start();
  INT64 before = mx | late << 1;
  mx = bits & 1;
  late = bits & 2;
  return before;
}

/* Removes the objects that are open on an adapter. It can be opened again at once. */
EXPORT void NdStandInFailDevice(INT64 index) {
  LOCKED;
  EACH (adapter, adapter, ADAPTER) adapter->removed |= adapter->index == index;
  for (enum kind kind = CQ; kind < KINDS; kind++) {
    for (struct object *object = live[kind]; object; object = object->next) {
      if (!adapter_of(object)->removed || (mx && kind == CQ)) continue;
      for (struct request *request; (request = request_find(object, ANY_WAIT));) {
        listener_cancel(request);
        request_finish(request, ND_DEVICE_REMOVED);
      }
      if (kind == CONNECTOR) connector_leave((struct connector *)object);
    }
  }
  links_run(false);
}

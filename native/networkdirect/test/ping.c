/* A NetworkDirect program in C, to show that the stand-in serves more than the Java binding. It
 * uses the provider as Microsoft's samples do: one OVERLAPPED for everything, waits inside
 * GetOverlappedResult, the largest depths, a write that is noticed by its last byte, and an end
 * that neither waits for the last calls nor invalidates the window.
 *
 *   ping DLL        listens, and starts the client as a second process
 *   ping DLL PORT   is the client */
#include "../src/interfaces.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 4 << 20, ROUNDS = 20, WRITTEN = 0xA5 };

#define CALL(object, method, ...) (*(object))->method(object, ##__VA_ARGS__)
#define REQUIRE(condition)                                      \
  do {                                                          \
    if (!(condition)) {                                         \
      fprintf(stderr, "ping.c:%d: %s\n", __LINE__, #condition); \
      exit(1);                                                  \
    }                                                           \
  } while (0)
#define OK(object, ...) REQUIRE(CALL(object, __VA_ARGS__) == ND_SUCCESS)
#define AWAIT(object, ...)                                                                   \
  do {                                                                                       \
    HRESULT result = CALL(object, __VA_ARGS__, &overlapped);                                 \
    if (result == ND_PENDING) result = CALL(object, GetOverlappedResult, &overlapped, TRUE); \
    REQUIRE(result == ND_SUCCESS);                                                           \
  } while (0)

static OVERLAPPED overlapped;
static IND2Adapter **adapter;
static IND2MemoryRegion **region;
static IND2CompletionQueue **cq;
static IND2QueuePair **qp;
static IND2Connector **connector;
static IND2MemoryWindow **window;
static HANDLE file;
static ULONG depth;
static UINT8 buffer[LARGEST];

static void open_all(HMODULE library, const SOCKADDR_IN *address) {
  HRESULT(*get_object)
  (REFGUID, REFIID, void *) = (void *)GetProcAddress(library, "DllGetClassObject");
  IND2Provider **provider;
  UINT64 id;
  REQUIRE(get_object && get_object(&(GUID){0}, &IID_IND2Provider, &provider) == ND_SUCCESS);
  OK(provider, ResolveAddress, (SOCKADDR *)address, sizeof *address, &id);
  OK(provider, OpenAdapter, &IID_IND2Adapter, id, (void **)&adapter);
  CALL(provider, Release);
  overlapped.hEvent = CreateEventA(NULL, FALSE, FALSE, NULL);
  ND2_ADAPTER_INFO info = {.InfoVersion = ND_VERSION_2};
  OK(adapter, Query, &info, &(ULONG){sizeof info});
  depth = min(info.MaxCompletionQueueDepth, info.MaxReceiveQueueDepth);
  OK(adapter, CreateOverlappedFile, &file);
  OK(adapter, CreateMemoryRegion, &IID_IND2MemoryRegion, file, (void **)&region);
  AWAIT(region, Register, buffer, sizeof buffer, ND_MR_FLAG_ALLOW_LOCAL_WRITE);
  OK(adapter, CreateCompletionQueue, &IID_IND2CompletionQueue, file, depth, 0, 0, (void **)&cq);
  OK(adapter, CreateConnector, &IID_IND2Connector, file, (void **)&connector);
  OK(adapter, CreateQueuePair, &IID_IND2QueuePair, cq, cq, NULL, depth, depth, 1, 1,
     info.InlineRequestThreshold, (void **)&qp);
}

static ND2_RESULT next_result(void) {
  ND2_RESULT found;
  while (!CALL(cq, GetResults, &found, 1)) AWAIT(cq, Notify, ND_CQ_NOTIFY_ANY);
  return found;
}

static ND2_SGE first_bytes(ULONG length) {
  return (ND2_SGE){buffer, length, CALL(region, GetLocalToken)};
}

/* What the server sends, so that the client can write through its window. */
struct grant {
  UINT64 address;
  UINT32 token;
};

static void write_to_window(void) {
  ND2_RESULT found = next_result();
  struct grant grant;
  REQUIRE(found.Status == ND_SUCCESS && found.BytesTransferred == sizeof grant);
  memcpy(&grant, buffer, sizeof grant);
  memset(buffer, WRITTEN, sizeof buffer);
  ND2_SGE whole = first_bytes(LARGEST);
  OK(qp, Write, NULL, &whole, 1, grant.address, grant.token, 0);
  REQUIRE(next_result().Status == ND_SUCCESS);
}

static void await_write_to_window(void) {
  OK(adapter, CreateMemoryWindow, &IID_IND2MemoryWindow, (void **)&window);
  OK(qp, Bind, NULL, region, window, buffer, sizeof buffer, ND_OP_FLAG_ALLOW_WRITE);
  REQUIRE(next_result().Status == ND_SUCCESS);
  struct grant grant = {(UINT64)buffer, CALL(window, GetRemoteToken)};
  OK(qp, Send, NULL, &(ND2_SGE){&grant, sizeof grant, 0}, 1, ND_OP_FLAG_INLINE);
  while (__atomic_load_n(&buffer[LARGEST - 1], __ATOMIC_ACQUIRE) != WRITTEN) Sleep(0);
  for (int at = LARGEST; at--;) REQUIRE(buffer[at] == WRITTEN);
  REQUIRE(next_result().Status == ND_SUCCESS);
}

static void be_client(SOCKADDR_IN address, USHORT port) {
  OK(connector, Bind, (SOCKADDR *)&address, sizeof address);
  address.sin_port = port;
  AWAIT(connector, Connect, qp, (SOCKADDR *)&address, sizeof address, 0, 0, NULL, 0);
  ULONG bytes = 0, data[64];
  REQUIRE(CALL(connector, GetPrivateData, NULL, &bytes) == ND_BUFFER_OVERFLOW &&
          bytes <= sizeof data);
  OK(connector, GetPrivateData, data, &bytes);
  REQUIRE(data[0] == depth);
  ND2_SGE room = first_bytes(sizeof(struct grant));
  OK(qp, Receive, NULL, &room, 1);
  AWAIT(connector, CompleteConnect);
  for (ULONG size = 1; size <= LARGEST; size *= 2) {
    ND2_SGE piece = first_bytes(size);
    buffer[size - 1] = (UINT8)(1 + __builtin_ctz(size));
    for (int round = 0; round < ROUNDS; round++)
      OK(qp, Send, NULL, &piece, 1, size < 128 ? ND_OP_FLAG_INLINE : 0);
    for (int round = 0; round < ROUNDS; round++) REQUIRE(next_result().Status == ND_SUCCESS);
  }
  OK(qp, Send, NULL, NULL, 0, ND_OP_FLAG_SILENT_SUCCESS); /* asks for the window */
  write_to_window();
}

static HANDLE be_server(SOCKADDR_IN address) {
  IND2Listener **listener;
  OK(adapter, CreateListener, &IID_IND2Listener, file, (void **)&listener);
  OK(listener, Bind, (SOCKADDR *)&address, sizeof address);
  OK(listener, Listen, 0);
  OK(listener, GetLocalAddress, (SOCKADDR *)&address, &(ULONG){sizeof address});
  char command[1024];
  snprintf(command, sizeof command, "%s %u", GetCommandLineA(), address.sin_port);
  PROCESS_INFORMATION client;
  REQUIRE(CreateProcessA(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL,
                         &(STARTUPINFOA){.cb = sizeof(STARTUPINFOA)}, &client));
  AWAIT(listener, GetConnectionRequest, connector);
  ND2_SGE whole = first_bytes(LARGEST);
  for (ULONG posted = 0; posted < depth; posted++) OK(qp, Receive, NULL, &whole, 1);
  AWAIT(connector, Accept, qp, 0, 0, &depth, sizeof depth);
  for (ULONG size = 1; size <= LARGEST; size *= 2) {
    for (int round = 0; round < ROUNDS; round++) {
      ND2_RESULT found = next_result();
      REQUIRE(found.Status == ND_SUCCESS && found.BytesTransferred == size);
      REQUIRE(buffer[size - 1] == 1 + __builtin_ctz(size));
    }
  }
  ND2_RESULT empty = next_result();
  REQUIRE(empty.Status == ND_SUCCESS && empty.BytesTransferred == 0);
  await_write_to_window();
  REQUIRE(next_result().Status == ND_CANCELED); /* by the client's disconnect */
  CALL(listener, Release);
  return client.hProcess;
}

int main(int count, char **arguments) {
  REQUIRE(count > 1);
  HMODULE library = LoadLibraryA(arguments[1]);
  SOCKADDR_IN address = {.sin_family = AF_INET,
                         .sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK)};
  open_all(library, &address);
  HANDLE client = NULL;
  if (count > 2)
    be_client(address, (USHORT)atoi(arguments[2]));
  else
    client = be_server(address);
  CALL(connector, Disconnect, &overlapped);
  REQUIRE(CALL(region, Deregister, &overlapped) == (window ? ND_DEVICE_BUSY : ND_SUCCESS));
  CALL(region, Release);
  if (window) CALL(window, Release);
  CALL(cq, Release);
  CALL(qp, Release);
  CALL(connector, Release);
  CloseHandle(file);
  CALL(adapter, Release);
  REQUIRE(((HRESULT(*)(void))(void *)GetProcAddress(library, "DllCanUnloadNow"))() == S_OK);
  DWORD status = 0;
  REQUIRE(!client || (!WaitForSingleObject(client, 60000) && GetExitCodeProcess(client, &status)));
  return (int)status;
}

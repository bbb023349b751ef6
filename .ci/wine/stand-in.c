/* A Windows program that has bridge.py run the Linux program of the same name in its place.
 * Git for Windows does not run under Wine. bridge.py describes the frames. */
#include <winsock2.h>

#include <stdio.h>
#include <windows.h>

enum { CHUNK = 65536, BRIDGE_FAILED = 125 };

static SOCKET bridge;

static void send_frame(char kind, const void *data, int size) {
  WSABUF parts[] = {{1, &kind}, {sizeof size, (char *)&size}, {size, (char *)data}};
  DWORD sent;
  WSASend(bridge, parts, 3, &sent, 0, NULL, NULL);
}

static void send_text(char kind, const wchar_t *text) {
  send_frame(kind, text, wcslen(text) * sizeof *text);
}

static BOOL receive(void *buffer, int size) {
  for (int done = 0, more; done < size; done += more) {
    more = recv(bridge, (char *)buffer + done, size - done, 0);
    if (more <= 0) return FALSE;
  }
  return TRUE;
}

static BOOL connect_to_bridge(void) {
  unsigned short port;
  char token[65];
  FILE *file = fopen("C:\\bridge-address", "r");
  if (!file || fscanf(file, "%hu %64s", &port, token) != 2) return FALSE;
  fclose(file);

  WSADATA ignored;
  WSAStartup(MAKEWORD(2, 2), &ignored);
  bridge = socket(AF_INET, SOCK_STREAM, 0);
  BOOL on = TRUE;
  setsockopt(bridge, IPPROTO_TCP, TCP_NODELAY, (char *)&on, sizeof on);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (connect(bridge, (struct sockaddr *)&address, sizeof address) != 0) return FALSE;
  send_frame('t', token, strlen(token));
  return TRUE;
}

static DWORD WINAPI forward_input(void *unused) {
  static char buffer[CHUNK];
  DWORD size;
  while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), buffer, CHUNK, &size, NULL) && size > 0) {
    send_frame('i', buffer, size);
  }
  send_frame('i', "", 0);
  return 0;
}

int wmain(int count, wchar_t **arguments, wchar_t **variables) {
  if (!connect_to_bridge()) return BRIDGE_FAILED;
  static wchar_t directory[CHUNK / 2];
  GetCurrentDirectoryW(CHUNK / 2, directory);
  send_text('d', directory);
  for (int i = 0; i < count; i++) send_text('a', arguments[i]);
  for (; *variables; variables++) send_text('v', *variables);
  send_frame('g', "", 0);
  CreateThread(NULL, 0, forward_input, NULL, 0, NULL);

  static char data[CHUNK];
  char kind;
  int size;
  while (receive(&kind, 1) && receive(&size, sizeof size) && receive(data, size)) {
    if (kind == 'x') ExitProcess((unsigned char)data[0]);
    DWORD written, stream = kind == 'o' ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE;
    WriteFile(GetStdHandle(stream), data, size, &written, NULL);
  }
  ExitProcess(BRIDGE_FAILED);
}

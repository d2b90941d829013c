/* Tandem for C and C++: every call of the side-car, and a game's rollback loop.
 *
 * docs/sdk.md is the guide, and docs/sidecar.md lists the methods. In one file, define TANDEM_IMPLEMENTATION
 * and include this before any other header. With TANDEM_LIBRARY defined, Tandem runs in the game's own process, from
 * libtandem. Without, it runs as a child. One thread at a time may use a peer.
 */
#ifndef TANDEM_H
#define TANDEM_H

#if defined(TANDEM_IMPLEMENTATION) && defined(__STRICT_ANSI__) && !defined(_POSIX_C_SOURCE)
#define _POSIX_C_SOURCE 200809L
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TANDEM_MAX_SEATS 16
#define TANDEM_MAX_INPUT 256
#define TANDEM_MAX_CALLS 64 /* that have been begun, and not polled to their end */

typedef struct tandem_peer tandem_peer;

/* A value inside the last answer, valid until the peer's next call. NULL is a missing value,
 * and every function that reads one takes it. */
typedef const char *tandem_json;

typedef struct {
	const uint8_t *data;
	size_t size;
} tandem_bytes;

/* A seat that has been taken or left in a frame. type is joined, absent, returned or left. */
typedef struct {
	const char *type, *name;
	tandem_bytes data;
	int32_t seat, peer;
} tandem_change;

typedef struct {
	tandem_bytes data;
	int32_t seat;
} tandem_command;

enum { TANDEM_SAVE, TANDEM_LOAD, TANDEM_STEP, TANDEM_SHARE };
enum { TANDEM_REPLAY = 1, TANDEM_CATCH_UP = 2, TANDEM_CHECKSUM_ONLY = 4 };

/* One thing that the game must do, which tandem_frame does for it. */
typedef struct {
	int32_t action, frame;
	uint32_t flags;
	uint32_t predicted; /* a bit for each seat whose input is a guess */
	int32_t input_count, change_count, command_count;
	const tandem_bytes *inputs;
	const tandem_change *changes;
	const tandem_command *commands;
	tandem_bytes state; /* for a load of another peer's; otherwise data is NULL */
} tandem_request;

/* The side-car's event. A text that it lacks is empty, and a number -1. */
typedef struct {
	const char *type, *reason, *text, *path, *topology, *code, *file, *method;
	tandem_bytes identity;
	int32_t peer, seat, frame, done, total, joiner;
} tandem_event;

enum { TANDEM_WAITING, TANDEM_PLAYING, TANDEM_PAUSED, TANDEM_STALLED, TANDEM_CATCHING_UP, TANDEM_ENDED };

/* The side-car's answer to advance. input_frame is -1 if the inputs were not taken. */
typedef struct {
	int32_t status, frame, input_frame, ahead, from, ticks, confirmed, keep_from;
	int32_t seat_count, request_count, event_count, has_setup;
	int64_t next_us;
	double fraction;
	uint64_t seed; /* this and settings, if has_setup */
	tandem_bytes settings;
	const int32_t *seats;
	const tandem_request *requests;
	const tandem_event *events;
	tandem_json world; /* NULL without entities or messages */
} tandem_tick;

typedef struct {
	int frame, seats;
	tandem_bytes inputs[TANDEM_MAX_SEATS]; /* data is NULL for a seat that is empty or absent */
	bool replay;
	bool catch_up;                 /* nobody is to see or hear this frame */
	const tandem_request *request; /* has the predicted seats, the changes and the commands */
	/* The same in JSON, under tandem_advance only. */
	tandem_json predicted, changes, commands;
} tandem_step;

/* What tandem_frame drives. The callbacks must neither call the peer nor keep its pointers. */
typedef struct {
	void *user;
	/* Returns the whole state, which is copied at once. */
	tandem_bytes (*save)(void *user);
	/* The state may be another machine's, so check its size. */
	void (*load)(void *user, tandem_bytes state);
	void (*step)(void *user, const tandem_step *step);
	/* Takes the match's result from the state, and returns to state 0. */
	void (*finished)(void *user, int frame);
	/* Optional. Comes before a match's first save, load or step. */
	void (*setup)(void *user, uint64_t seed, tandem_bytes settings);
	/* Optional, for a game whose equal states may have different bytes. */
	uint64_t (*checksum)(void *user, tandem_bytes state);
} tandem_game;

/* Runs `program serve --stdio flags...`, or with TANDEM_LIBRARY opens a peer with those flags and ignores program.
 * flags is NULL or ends with NULL. It returns NULL only for lack of memory: after any other failure, every call fails. */
tandem_peer *tandem_start(const char *program, const char *const *flags);
/* Leaves the room, waits for that, and frees the peer. Outside a room it takes no time. */
void tandem_close(tandem_peer *peer);
/* Gives the library's log to a function, in place of stderr. It is called only inside the peer's calls, and must make none. */
void tandem_set_log(tandem_peer *peer, void (*log)(void *user, const char *line), void *user);

/* Waits for a method's result, and returns NULL on failure. params is a JSON object, or NULL. */
tandem_json tandem_call(tandem_peer *peer, const char *method, const char *params);
/* Begins a call without waiting, and returns its number, or 0 on failure. */
int tandem_begin(tandem_peer *peer, const char *method, const char *params);
/* Returns false while a call is under way. Then it returns true, once, and gives what tandem_call would. */
bool tandem_poll(tandem_peer *peer, int call, tandem_json *result);
/* Has a call fail soon with the reason cancelled, unless it is too late. Poll it all the same. */
void tandem_cancel(tandem_peer *peer, int call);

/* Takes an input for each local seat, carries out the requests, and returns the tick, or NULL on failure. That is valid until
 * the peer's next frame. A room without rollback needs no game. */
const tandem_tick *tandem_frame(tandem_peer *peer, const tandem_game *game, const tandem_bytes *inputs, int count);
/* The same for the open look-back, with a game of its own. */
const tandem_tick *tandem_look_back_frame(tandem_peer *peer, const tandem_game *game);
/* Is tandem_frame, and returns the tick as JSON. */
tandem_json tandem_advance(tandem_peer *peer, const tandem_game *game, const tandem_bytes *inputs, int count);
/* Sleeps until the next frame is due. */
void tandem_wait(const tandem_peer *peer);

/* Why the last call failed: the side-car's data.reason, or one of the library's, or else no_sidecar or no_memory. After
 * those two, panic or bad_settings, the peer can only be closed. */
const char *tandem_reason(const tandem_peer *peer);
const char *tandem_message(const tandem_peer *peer);

tandem_json tandem_get(tandem_json object, const char *key);
tandem_json tandem_first(tandem_json array);
tandem_json tandem_next(tandem_json item);
bool tandem_null(tandem_json value);
bool tandem_bool(tandem_json value);
long long tandem_int(tandem_json value);
double tandem_number(tandem_json value);
/* Compares a string with a word that needs no escapes, such as a status or an event's type. */
bool tandem_is(tandem_json value, const char *word);
/* Returns a size of buffer with which tandem_text and tandem_decode cut nothing from a string. */
size_t tandem_size(tandem_json value);
/* Copies a string as UTF-8, cut between characters to fit, and returns out. size is at least 1. */
char *tandem_text(tandem_json value, char *out, size_t size);
/* Decodes a base64 string, cut to fit, and returns the number of bytes. */
size_t tandem_decode(tandem_json value, uint8_t *out, size_t size);
/* Writes text as a JSON string for params, and returns false if it does not fit. */
bool tandem_quote(const char *text, char *out, size_t size);
/* The default checksum, which all the clients share. */
uint32_t tandem_crc32(tandem_bytes bytes);

/* A button is a byte of the input, which counts its ups and downs. A button's state is a number in the
 * game's state. Both begin as 0. docs/inputs.md has the rules. */

/* Returns the button as it is after a key event or a poll. */
uint8_t tandem_button_set(uint8_t button, bool down);
/* Returns the state after an input whose byte at index is the button. Call it once in every step. */
uint16_t tandem_button_update(uint16_t state, tandem_bytes input, size_t index);
/* Is true in exactly one step for each press. */
bool tandem_button_pressed(uint16_t state);
bool tandem_button_held(uint16_t state);

/* libtandem's own functions, on which those above are built. They are for other languages; see docs/library.md. */
#if defined(TANDEM_LIBRARY) || defined(TANDEM_BUILDING_LIBRARY)

#if defined(_WIN32) && defined(TANDEM_BUILDING_LIBRARY)
#define LIBTANDEM_API __declspec(dllexport)
#else
#define LIBTANDEM_API
#endif

/* It changes whenever a struct or a function here does. */
#define LIBTANDEM_VERSION 1

typedef uint64_t libtandem_peer;
typedef void (*libtandem_log)(void *user, const char *line);

typedef struct {
	char reason[32], message[992];
} libtandem_error;

/* The checksums and states answer the last tick's saves and shares, in order. */
typedef struct {
	const tandem_bytes *inputs, *states;
	const uint64_t *checksums;
	int32_t input_count, state_count, checksum_count, look_back;
} libtandem_turn;

LIBTANDEM_API int32_t libtandem_version(void);

/* Each of these returns 1, or else 0 and fills in the error, which may be NULL. What one gives is valid until the same
 * function is called again for that peer, or the peer is closed. */
LIBTANDEM_API int32_t libtandem_open(const char *const *flags, int32_t count, libtandem_log log, void *user, libtandem_peer *peer, libtandem_error *error);
/* Carries out a line of the side-car's JSON-RPC. */
LIBTANDEM_API int32_t libtandem_send(libtandem_peer peer, const char *line, size_t size, libtandem_error *error);
/* Gives the next answer, with a NUL after it. Its data is NULL if none has come within wait_ms. */
LIBTANDEM_API int32_t libtandem_receive(libtandem_peer peer, int32_t wait_ms, tandem_bytes *line, libtandem_error *error);
LIBTANDEM_API int32_t libtandem_advance(libtandem_peer peer, const libtandem_turn *turn, const tandem_tick **tick, libtandem_error *error);
/* Gives the tick that libtandem_advance has just given as JSON, without the state of a load. */
LIBTANDEM_API int32_t libtandem_tick_json(libtandem_peer peer, int32_t look_back, tandem_bytes *text, libtandem_error *error);
/* Ends the handle, and waits up to wait_ms for the room to be left. That goes on while the process does. */
LIBTANDEM_API int32_t libtandem_close(libtandem_peer peer, int32_t wait_ms, libtandem_error *error);

#endif

#ifdef __cplusplus
}
#endif

#ifdef TANDEM_IMPLEMENTATION

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Time enough for the side-car to deliver the last messages and leave. */
#define TANDEM__EXIT_MS 20000

/* Once it has failed to grow, a buffer ignores writes, so that one check serves many. */
typedef struct {
	char *data;
	size_t size, room;
	bool failed;
} tandem__buffer;

static bool tandem__reserve(tandem__buffer *b, size_t more) {
	if (!b->failed && b->size + more >= b->room) {
		size_t room = b->size + b->size / 2 + more + 1;
		char *data = (char *)realloc(b->data, room);
		if (data) {
			b->data = data;
			b->room = room;
		}
		b->failed = !data;
	}
	return !b->failed;
}

static void tandem__append(tandem__buffer *b, const void *data, size_t size) {
	if (!tandem__reserve(b, size)) return;
	if (size > 0) memcpy(b->data + b->size, data, size);
	b->size += size;
	b->data[b->size] = '\0';
}

static void tandem__print(tandem__buffer *b, const char *text) { tandem__append(b, text, strlen(text)); }

#ifdef _WIN32

#include <windows.h>

static int64_t tandem__now_us(void) {
	LARGE_INTEGER count, rate;
	QueryPerformanceCounter(&count);
	QueryPerformanceFrequency(&rate);
	return (int64_t)((double)count.QuadPart * 1e6 / (double)rate.QuadPart);
}

/* Sleep would wake only with the system's clock, every 15.6 ms. Older headers lack the name of the flag for high resolution. */
static void tandem__sleep_us(int64_t us) {
	const DWORD high_resolution = 2;
	HANDLE timer = CreateWaitableTimerExW(NULL, NULL, high_resolution, TIMER_ALL_ACCESS);
	LARGE_INTEGER due;
	due.QuadPart = -10 * us;
	if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE)) WaitForSingleObject(timer, INFINITE);
	else Sleep(1);
	if (timer) CloseHandle(timer);
}

#else

#include <time.h>

static int64_t tandem__now_us(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void tandem__sleep_us(int64_t us) {
	struct timespec span = {(time_t)(us / 1000000), (long)(us % 1000000) * 1000};
	nanosleep(&span, NULL);
}

#endif

/* The child inherits stderr, so that there is no pipe for us to drain. No other process inherits
 * our end of its stdin, which therefore closes however the game ends. */
#if defined(TANDEM_LIBRARY)
#elif defined(_WIN32)

typedef struct {
	HANDLE process, in, out;
} tandem__child;

/* Backslashes are special only before a quote, the closing one included. */
static void tandem__argument(tandem__buffer *line, const char *text) {
	size_t slashes = 0;
	tandem__print(line, "\"");
	for (;; text++) {
		if (*text == '"' || !*text)
			for (; slashes > 0; slashes--) tandem__print(line, "\\");
		if (!*text) break;
		if (*text == '"') tandem__print(line, "\\");
		slashes = *text == '\\' ? slashes + 1 : 0;
		tandem__append(line, text, 1);
	}
	tandem__print(line, "\" ");
}

static bool tandem__spawn(tandem__child *child, const char *const *argv) {
	tandem__buffer line = {NULL, 0, 0, false};
	for (; *argv; argv++) tandem__argument(&line, *argv);
	WCHAR *wide = line.failed ? NULL : (WCHAR *)calloc(line.size + 1, sizeof(WCHAR));
	STARTUPINFOW startup;
	PROCESS_INFORMATION process;
	memset(&startup, 0, sizeof startup);
	startup.cb = sizeof startup;
	startup.dwFlags = STARTF_USESTDHANDLES;
	startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
	bool started = wide && MultiByteToWideChar(CP_UTF8, 0, line.data, -1, wide, (int)line.size + 1) &&
		CreatePipe(&startup.hStdInput, &child->in, NULL, 0) && CreatePipe(&child->out, &startup.hStdOutput, NULL, 0) &&
		SetHandleInformation(startup.hStdInput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
		SetHandleInformation(startup.hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
		CreateProcessW(NULL, wide, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL, &startup, &process);
	free(wide);
	free(line.data);
	if (startup.hStdInput) CloseHandle(startup.hStdInput);
	if (startup.hStdOutput) CloseHandle(startup.hStdOutput);
	if (started) {
		CloseHandle(process.hThread);
		child->process = process.hProcess;
	} else {
		if (child->in) CloseHandle(child->in);
		if (child->out) CloseHandle(child->out);
	}
	return started;
}

static size_t tandem__write(const tandem__child *child, const char *data, size_t size) {
	DWORD n;
	return WriteFile(child->in, data, (DWORD)size, &n, NULL) ? n : 0;
}

static size_t tandem__read(const tandem__child *child, char *data, size_t size) {
	DWORD n;
	return ReadFile(child->out, data, (DWORD)size, &n, NULL) ? n : 0;
}

/* Is true at the end of the stream too. */
static bool tandem__readable(const tandem__child *child) {
	DWORD n;
	return !PeekNamedPipe(child->out, NULL, 0, NULL, &n, NULL) || n > 0;
}

static void tandem__stop(const tandem__child *child) {
	CloseHandle(child->in);
	if (WaitForSingleObject(child->process, TANDEM__EXIT_MS) != WAIT_OBJECT_0) TerminateProcess(child->process, 1);
	CloseHandle(child->out);
	CloseHandle(child->process);
}

#else

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

/* A socket, since a write to a dead child's pipe would raise SIGPIPE in the game. */
typedef struct {
	pid_t pid;
	int socket;
} tandem__child;

static bool tandem__spawn(tandem__child *child, const char *const *argv) {
	int ends[2];
	posix_spawn_file_actions_t actions;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return false;
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
	bool started = posix_spawn_file_actions_init(&actions) == 0;
	if (started) {
		started = posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO) == 0 &&
			posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) == 0 &&
			posix_spawnp(&child->pid, argv[0], &actions, NULL, (char *const *)argv, environ) == 0;
		posix_spawn_file_actions_destroy(&actions);
	}
	close(ends[1]);
	if (!started) close(ends[0]);
	child->socket = ends[0];
	return started;
}

static size_t tandem__write(const tandem__child *child, const char *data, size_t size) {
	ssize_t n;
	do n = send(child->socket, data, size, MSG_NOSIGNAL);
	while (n < 0 && errno == EINTR);
	return n < 0 ? 0 : (size_t)n;
}

static size_t tandem__read(const tandem__child *child, char *data, size_t size) {
	ssize_t n;
	do n = recv(child->socket, data, size, 0);
	while (n < 0 && errno == EINTR);
	return n < 0 ? 0 : (size_t)n;
}

/* Is true at the end of the stream too. */
static bool tandem__readable(const tandem__child *child) {
	struct pollfd socket = {child->socket, POLLIN, 0};
	return poll(&socket, 1, 0) > 0;
}

static void tandem__stop(const tandem__child *child) {
	int64_t limit = tandem__now_us() + TANDEM__EXIT_MS * 1000;
	shutdown(child->socket, SHUT_WR);
	while (waitpid(child->pid, NULL, WNOHANG) == 0) {
		if (tandem__now_us() > limit) kill(child->pid, SIGKILL);
		tandem__sleep_us(2000);
	}
	close(child->socket);
}

#endif

/* JSON is read where it lies. It is our own child's, so it is trusted to be well formed, and to
 * have no space between tokens; on any other text the readers still stop at the NUL. */

static const char *tandem__skip(const char *p) {
	for (int depth = 0; *p && (depth > 0 || !strchr(",:]}", *p)); p++) {
		if (*p == '[' || *p == '{') depth++;
		if (*p == ']' || *p == '}') depth--;
		if (*p != '"') continue;
		for (p++; *p != '"'; p++) {
			if (*p == '\\') p++;
			if (!*p) return p;
		}
	}
	return p;
}

tandem_json tandem_get(tandem_json object, const char *key) {
	if (!object || *object != '{') return NULL;
	for (const char *name = object + 1; name;) {
		const char *colon = tandem__skip(name);
		if (*colon != ':') break;
		if (tandem_is(name, key)) return colon + 1;
		name = tandem_next(colon + 1);
	}
	return NULL;
}

tandem_json tandem_first(tandem_json array) { return array && *array == '[' && array[1] != ']' ? array + 1 : NULL; }

tandem_json tandem_next(tandem_json item) {
	const char *end = item ? tandem__skip(item) : "";
	return *end == ',' ? end + 1 : NULL;
}

bool tandem_null(tandem_json value) { return !value || *value == 'n'; }

bool tandem_bool(tandem_json value) { return value && *value == 't'; }

long long tandem_int(tandem_json value) { return value ? strtoll(value, NULL, 10) : 0; }

/* strtod wants the locale's decimal point, so it gets the digits without one. */
double tandem_number(tandem_json value) {
	char digits[64];
	size_t n = 0;
	long exponent = 0;
	if (!value) return 0;
	for (bool fraction = false; *value && strchr("-.0123456789", *value) && n < 40; value++) {
		if (fraction) exponent--;
		if (*value == '.') fraction = true;
		else digits[n++] = *value;
	}
	if (*value == 'e') exponent += strtol(value + 1, NULL, 10);
	snprintf(digits + n, sizeof digits - n, "e%ld", exponent);
	return strtod(digits, NULL);
}

bool tandem_is(tandem_json value, const char *word) {
	size_t n = strlen(word);
	return value && *value == '"' && strncmp(value + 1, word, n) == 0 && value[n + 1] == '"';
}

size_t tandem_size(tandem_json value) { return value && *value == '"' ? (size_t)(tandem__skip(value) - value) : 1; }

/* Returns the bytes of the UTF-8 character that begins with this one, or 1 if none does. */
static size_t tandem__character_size(char first) {
	unsigned char byte = (unsigned char)first;
	return byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
}

char *tandem_text(tandem_json value, char *out, size_t size) {
	static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
	size_t n = 0;
	for (const char *p = value && *value == '"' ? value + 1 : ""; *p && *p != '"' && n + 1 < size; p++) {
		if (*p != '\\' || !p[1]) {
			if (n + tandem__character_size(*p) >= size) break;
			out[n++] = *p;
		} else if (*++p == 'u' && strspn(p + 1, "0123456789abcdefABCDEF") >= 4) {
			/* The side-car escapes nothing above U+FFFF, so there are no surrogates. */
			const char hex[] = {p[1], p[2], p[3], p[4], '\0'};
			unsigned code = (unsigned)strtoul(hex, NULL, 16);
			unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : 2;
			if (n + more + 1 >= size) break;
			out[n++] = (char)((more == 0 ? 0 : more == 1 ? 0xC0 : 0xE0) | code >> 6 * more);
			while (more-- > 0) out[n++] = (char)(0x80 | (code >> 6 * more & 0x3F));
			p += 4;
		} else {
			const char *letter = strchr(letters, *p);
			out[n++] = letter ? controls[letter - letters] : *p;
		}
	}
	out[n] = '\0';
	return out;
}

bool tandem_quote(const char *text, char *out, size_t size) {
	size_t n = 0;
	if (size < 3) return false;
	out[n++] = '"';
	for (; *text; text++) {
		unsigned char c = (unsigned char)*text;
		bool escape = c < ' ' || c == '"' || c == '\\';
		if (n + (escape ? 6 : 1) + 2 > size) break;
		if (escape) n += (size_t)snprintf(out + n, size - n, "\\u%04x", c);
		else out[n++] = *text;
	}
	memcpy(out + n, "\"", 2);
	return !*text;
}

static const char tandem__base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

size_t tandem_decode(tandem_json value, uint8_t *out, size_t size) {
	size_t n = 0;
	uint32_t bits = 0, count = 0;
	for (const char *p = value && *value == '"' ? value + 1 : ""; *p && n < size; p++) {
		const char *digit = strchr(tandem__base64, *p);
		if (!digit) break;
		bits = bits << 6 | (uint32_t)(digit - tandem__base64);
		count += 6;
		if (count < 8) continue;
		count -= 8;
		out[n++] = (uint8_t)(bits >> count);
	}
	return n;
}

uint32_t tandem_crc32(tandem_bytes bytes) {
	/* Built on each call, which takes a microsecond and leaves threads nothing to share. */
	uint32_t table[256], crc = 0xFFFFFFFF, bit = 1;
	table[0] = 0;
	for (unsigned i = 128; i > 0; i /= 2) {
		bit = bit >> 1 ^ (bit & 1 ? 0xEDB88320 : 0);
		for (unsigned j = 0; j < 256; j += 2 * i) table[i + j] = bit ^ table[j];
	}
	for (size_t i = 0; i < bytes.size; i++) crc = crc >> 8 ^ table[(crc ^ bytes.data[i]) & 255];
	return ~crc;
}

enum { TANDEM__KNOWN = 128, TANDEM__HELD = 256, TANDEM__PRESSED = 512 };

uint8_t tandem_button_set(uint8_t button, bool down) { return (uint8_t)(button + (down != (button % 2 == 1))); }

uint16_t tandem_button_update(uint16_t state, tandem_bytes input, size_t index) {
	if (index >= input.size) return 0;
	int count = (input.data[index] + 1) / 2 % 128, reported = state % 128, waiting = (128 + count - reported) % 128;
	int flags = TANDEM__KNOWN | input.data[index] % 2 * TANDEM__HELD;
	if (!(state & TANDEM__KNOWN)) return (uint16_t)(count | flags);
	if (waiting == 0 || waiting >= 112) return (uint16_t)(reported | flags); /* those are counts from older inputs */
	return (uint16_t)((reported + 1) % 128 | flags | TANDEM__HELD | TANDEM__PRESSED);
}

bool tandem_button_pressed(uint16_t state) { return (state & TANDEM__PRESSED) != 0; }

bool tandem_button_held(uint16_t state) { return (state & TANDEM__HELD) != 0; }

/* A slot whose frame is -1 is free, and keeps its memory for the next save. */
typedef struct tandem__slot {
	struct tandem__slot *next;
	int frame;
	tandem__buffer state;
} tandem__slot;

/* All that the client keeps about one room, or one look-back. The next starts with all of it zero. */
typedef struct {
	/* The next frame owes a uint64_t for each save and a tandem_bytes for each share, whose frames are ints. */
	tandem__buffer checksums, save_frames, states, share_frames;
	tandem__slot *saved;
	int64_t due_us;
} tandem__room;

static void tandem__drop_owed(tandem__room *room) {
	const tandem_bytes *states = (const tandem_bytes *)(void *)room->states.data;
	for (size_t i = 0; i < room->states.size / sizeof *states; i++) free((void *)states[i].data);
	room->checksums.size = room->save_frames.size = room->states.size = room->share_frames.size = 0;
}

static void tandem__clear_room(tandem__room *room) {
	while (room->saved) {
		tandem__slot *slot = room->saved;
		room->saved = slot->next;
		free(slot->state.data);
		free(slot);
	}
	tandem__drop_owed(room);
	free(room->checksums.data);
	free(room->save_frames.data);
	free(room->states.data);
	free(room->share_frames.data);
	memset(room, 0, sizeof *room);
}

/* A call that has been begun, and not yet collected. */
typedef struct tandem__call {
	struct tandem__call *next;
	int id;
	bool changes_room, opens_look_back;
	tandem__buffer answer; /* empty until that has come */
} tandem__call;

/* What a tick that is read from JSON points into. */
typedef struct tandem__block {
	struct tandem__block *next;
	uint64_t data[1];
} tandem__block;

struct tandem_peer {
#ifdef TANDEM_LIBRARY
	libtandem_peer library;
#else
	tandem__child child;
	tandem__buffer incoming, tick_text;
	size_t taken, searched; /* bytes of incoming */
	tandem__block *blocks;
#endif
	bool started, broken;
	char reason[64], message[1024];
	void (*log)(void *user, const char *line);
	void *log_user;
	tandem__buffer request, answer;
	tandem__call *calls;
	int last_id;
	tandem__room room, look_back;
};

/* This returns false, and so do the two after it. */
static bool tandem__fail(tandem_peer *peer, const char *reason, const char *message) {
	snprintf(peer->reason, sizeof peer->reason, "%s", reason);
	snprintf(peer->message, sizeof peer->message, "%s", message);
	return false;
}

static bool tandem__break(tandem_peer *peer, const char *reason, const char *message) {
	peer->broken = true;
	return tandem__fail(peer, reason, message);
}

static bool tandem__no_memory(tandem_peer *peer) { return tandem__break(peer, "no_memory", "out of memory"); }

const char *tandem_reason(const tandem_peer *peer) { return peer ? peer->reason : "bad_handle"; }

const char *tandem_message(const tandem_peer *peer) { return peer ? peer->message : "the peer is a null pointer"; }

void tandem_set_log(tandem_peer *peer, void (*log)(void *user, const char *line), void *user) {
	if (!peer) return;
	peer->log = log;
	peer->log_user = user;
}

/* The library and the child each have these four. tandem__receive gives a line whose data is NULL if none is there yet. */
#ifdef TANDEM_LIBRARY

static bool tandem__refused(tandem_peer *peer, const libtandem_error *error) {
	tandem__fail(peer, error->reason, error->message);
	peer->broken = strcmp(error->reason, "panic") == 0;
	return false;
}

static void tandem__log(void *user, const char *line) {
	const tandem_peer *peer = (const tandem_peer *)user;
	if (peer->log) peer->log(peer->log_user, line);
	else fprintf(stderr, "%s\n", line);
}

static bool tandem__open(tandem_peer *peer, const char *program, const char *const *flags, size_t count) {
	libtandem_error error;
	(void)program;
	if (libtandem_version() != LIBTANDEM_VERSION) return tandem__break(peer, "no_sidecar", "libtandem is of another release than tandem.h");
	return libtandem_open(flags, (int32_t)count, tandem__log, peer, &peer->library, &error) || tandem__break(peer, error.reason, error.message);
}

static void tandem__shut(tandem_peer *peer) { libtandem_close(peer->library, TANDEM__EXIT_MS, NULL); }

static bool tandem__send(tandem_peer *peer, const tandem__buffer *line) {
	libtandem_error error;
	return libtandem_send(peer->library, line->data, line->size - 1, &error) || tandem__refused(peer, &error);
}

static bool tandem__receive(tandem_peer *peer, bool wait, tandem_bytes *line) {
	libtandem_error error;
	return libtandem_receive(peer->library, wait ? 100 : 0, line, &error) || tandem__refused(peer, &error);
}

#else

static bool tandem__exited(tandem_peer *peer) { return tandem__break(peer, "no_sidecar", "the side-car has exited; its log is on stderr"); }

static bool tandem__open(tandem_peer *peer, const char *program, const char *const *flags, size_t count) {
	const char **argv = (const char **)calloc(count + 4, sizeof *argv);
	if (!argv) return tandem__no_memory(peer);
	argv[0] = program;
	argv[1] = "serve";
	argv[2] = "--stdio";
	for (size_t i = 0; i < count; i++) argv[3 + i] = flags[i];
	bool started = program && tandem__spawn(&peer->child, argv);
	free(argv);
	return started || tandem__break(peer, "no_sidecar", "cannot start the side-car; check its path");
}

static void tandem__free_blocks(tandem_peer *peer) {
	while (peer->blocks) {
		tandem__block *block = peer->blocks;
		peer->blocks = block->next;
		free(block);
	}
}

static void tandem__shut(tandem_peer *peer) {
	tandem__stop(&peer->child);
	tandem__free_blocks(peer);
	free(peer->incoming.data);
	free(peer->tick_text.data);
}

static bool tandem__send(tandem_peer *peer, const tandem__buffer *line) {
	for (size_t sent = 0; sent < line->size;) {
		size_t n = tandem__write(&peer->child, line->data + sent, line->size - sent);
		if (n == 0) return tandem__exited(peer);
		sent += n;
	}
	return true;
}

static bool tandem__receive(tandem_peer *peer, bool wait, tandem_bytes *line) {
	tandem__buffer *in = &peer->incoming;
	if (!tandem__reserve(in, 0)) return tandem__no_memory(peer);
	memmove(in->data, in->data + peer->taken, in->size - peer->taken);
	in->size -= peer->taken;
	peer->taken = 0;
	line->data = NULL;
	for (;;) {
		char *end = (char *)memchr(in->data + peer->searched, '\n', in->size - peer->searched);
		peer->searched = end ? 0 : in->size;
		if (end) {
			*end = '\0';
			line->data = (const uint8_t *)in->data;
			line->size = (size_t)(end - in->data);
			peer->taken = line->size + 1;
			return true;
		}
		if (!wait && !tandem__readable(&peer->child)) return true;
		if (!tandem__reserve(in, 4096)) return tandem__no_memory(peer);
		size_t n = tandem__read(&peer->child, in->data + in->size, in->room - in->size - 1);
		if (n == 0) return tandem__exited(peer);
		in->size += n;
	}
}

#endif

tandem_peer *tandem_start(const char *program, const char *const *flags) {
	size_t count = 0;
	while (flags && flags[count]) count++;
	tandem_peer *peer = (tandem_peer *)calloc(1, sizeof *peer);
	if (peer) peer->started = tandem__open(peer, program, flags, count);
	return peer;
}

static void tandem__drop_call(tandem__call **link) {
	tandem__call *call = *link;
	*link = call->next;
	free(call->answer.data);
	free(call);
}

void tandem_close(tandem_peer *peer) {
	if (!peer) return;
	if (peer->started) tandem__shut(peer);
	while (peer->calls) tandem__drop_call(&peer->calls);
	tandem__clear_room(&peer->room);
	tandem__clear_room(&peer->look_back);
	free(peer->request.data);
	free(peer->answer.data);
	free(peer);
}

/* When one of these methods succeeds, the last room is over, unless the result says that it has not rejoined. */
static bool tandem__changes_room(const char *method) {
	static const char *const methods[] = {"host", "join", "quick_match", "replay", "leave", "wake"};
	for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
		if (strcmp(method, methods[i]) == 0) return true;
	return false;
}

static tandem__call **tandem__find_call(tandem_peer *peer, long long id) {
	tandem__call **link = &peer->calls;
	while (*link && (*link)->id != id) link = &(*link)->next;
	return link;
}

/* Begins the line of the next call, up to its parameters. */
static void tandem__open_request(tandem_peer *peer, const char *method) {
	char head[64];
	peer->last_id = peer->last_id % 999999999 + 1;
	snprintf(head, sizeof head, "{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"", peer->last_id);
	peer->request.size = 0;
	tandem__print(&peer->request, head);
	tandem__print(&peer->request, method);
	tandem__print(&peer->request, "\",\"params\":");
}

/* Ends and sends that line, and returns the call's number, or 0. */
static int tandem__send_request(tandem_peer *peer, const char *method) {
	tandem__print(&peer->request, "}\n");
	tandem__call *call = peer->request.failed ? NULL : (tandem__call *)calloc(1, sizeof *call);
	if (!call) return tandem__no_memory(peer);
	call->next = peer->calls;
	call->id = peer->last_id;
	call->changes_room = tandem__changes_room(method);
	call->opens_look_back = strcmp(method, "look_back") == 0;
	peer->calls = call;
	if (tandem__send(peer, &peer->request)) return call->id;
	tandem__drop_call(&peer->calls);
	return 0;
}

/* Gives a line to its call. One that could not be read has no id, and is answered before any later one. */
static bool tandem__take_answer(tandem_peer *peer, tandem_bytes line) {
	tandem_json answer = (tandem_json)line.data, id = tandem_get(answer, "id");
	tandem__call *call = tandem_null(id) ? peer->calls : *tandem__find_call(peer, tandem_int(id));
	if (!call) return true;
	call->answer.size = 0;
	tandem__append(&call->answer, line.data, line.size);
	tandem_json result = call->changes_room || call->opens_look_back ? tandem_get(answer, "result") : NULL;
	tandem_json rejoined = tandem_get(result, "rejoined");
	if (result) tandem__clear_room(&peer->look_back);
	if (result && call->changes_room && (!rejoined || tandem_bool(rejoined))) tandem__clear_room(&peer->room);
	return !call->answer.failed || tandem__no_memory(peer);
}

/* Returns false while the call is under way. */
static bool tandem__collect(tandem_peer *peer, int id, bool wait, tandem_json *result) {
	tandem__call **link = tandem__find_call(peer, id);
	*result = NULL;
	if (peer->broken) return true;
	if (!*link) return !tandem__fail(peer, "invalid_params", "no call with that number is under way");
	while ((*link)->answer.size == 0) {
		tandem_bytes line;
		if (!tandem__receive(peer, wait, &line) || (line.data && !tandem__take_answer(peer, line))) return true;
		if (!line.data && !wait) return false;
	}
	tandem__buffer last = peer->answer;
	peer->answer = (*link)->answer;
	(*link)->answer = last;
	tandem__drop_call(link);

	*result = tandem_get(peer->answer.data, "result");
	tandem_json error = *result ? NULL : tandem_get(peer->answer.data, "error");
	tandem_text(tandem_get(tandem_get(error, "data"), "reason"), peer->reason, sizeof peer->reason);
	tandem_text(tandem_get(error, "message"), peer->message, sizeof peer->message);
	return true;
}

int tandem_begin(tandem_peer *peer, const char *method, const char *params) {
	int begun = 0;
	if (!peer || peer->broken) return 0;
	for (const tandem__call *call = peer->calls; call; call = call->next) begun++;
	if (!method || method[strspn(method, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.")]) {
		tandem__fail(peer, "unknown_method", "that is not the name of a method");
		return 0;
	}
	if (begun >= TANDEM_MAX_CALLS) {
		tandem__fail(peer, "busy", "too many calls have been begun; poll them to their end");
		return 0;
	}
	tandem__open_request(peer, method);
	for (const char *p = params ? params : "{}"; *p; p++) tandem__append(&peer->request, *p == '\n' ? " " : p, 1);
	return tandem__send_request(peer, method);
}

bool tandem_poll(tandem_peer *peer, int call, tandem_json *result) {
	tandem_json found = NULL;
	bool over = !peer || call == 0 || tandem__collect(peer, call, false, &found);
	if (result) *result = found;
	return over;
}

tandem_json tandem_call(tandem_peer *peer, const char *method, const char *params) {
	tandem_json result = NULL;
	int call = tandem_begin(peer, method, params);
	if (call) tandem__collect(peer, call, true, &result);
	return result;
}

void tandem_cancel(tandem_peer *peer, int call) {
	char params[32];
	snprintf(params, sizeof params, "{\"id\":%d}", call);
	tandem_call(peer, "cancel", params);
}

/* Each way of running has a tandem__ask, which returns the next tick or NULL. Unless json is NULL, it gives that as JSON too. */
#ifdef TANDEM_LIBRARY

static const tandem_tick *tandem__ask(tandem_peer *peer, const tandem__room *room, const tandem_bytes *inputs, int count, tandem_json *json) {
	libtandem_error error;
	libtandem_turn turn;
	const tandem_tick *tick;
	tandem_bytes text = {NULL, 0};
	turn.inputs = inputs;
	turn.input_count = count;
	turn.checksums = (const uint64_t *)(void *)room->checksums.data;
	turn.checksum_count = (int32_t)(room->checksums.size / sizeof *turn.checksums);
	turn.states = (const tandem_bytes *)(void *)room->states.data;
	turn.state_count = (int32_t)(room->states.size / sizeof *turn.states);
	turn.look_back = room == &peer->look_back;
	if (!libtandem_advance(peer->library, &turn, &tick, &error) || (json && !libtandem_tick_json(peer->library, turn.look_back, &text, &error))) {
		tandem__refused(peer, &error);
		return NULL;
	}
	if (json) *json = (tandem_json)text.data;
	peer->reason[0] = peer->message[0] = '\0';
	return tick;
}

#else

static void tandem__encode(tandem__buffer *b, tandem_bytes bytes) {
	tandem__print(b, "\"");
	if (!tandem__reserve(b, bytes.size / 3 * 4 + 4)) return;
	for (size_t i = 0; i < bytes.size; i += 3) {
		uint32_t bits = 0;
		for (size_t j = i; j < i + 3; j++) bits = bits << 8 | (j < bytes.size ? bytes.data[j] : 0u);
		for (size_t j = 0; j < 4; j++)
			b->data[b->size++] = i + j <= bytes.size ? tandem__base64[bits >> (18 - 6 * j) & 63] : '=';
	}
	tandem__print(b, "\"");
}

/* Returns zeros that last until the next tick. After a failure the peer is broken. */
static void *tandem__allocate(tandem_peer *peer, size_t size) {
	tandem__block *block = (tandem__block *)calloc(1, sizeof *block + size);
	if (!block) {
		tandem__no_memory(peer);
		return NULL;
	}
	block->next = peer->blocks;
	peer->blocks = block;
	return block->data;
}

static int32_t tandem__read_int(tandem_json object, const char *key) {
	tandem_json value = tandem_get(object, key);
	return tandem_null(value) ? -1 : (int32_t)tandem_int(value);
}

static const char *tandem__read_text(tandem_peer *peer, tandem_json object, const char *key) {
	tandem_json value = tandem_get(object, key);
	char *text = tandem_null(value) ? NULL : (char *)tandem__allocate(peer, tandem_size(value));
	return text ? tandem_text(value, text, tandem_size(value)) : "";
}

static tandem_bytes tandem__read_bytes(tandem_peer *peer, tandem_json value) {
	size_t most = tandem_size(value) / 4 * 3;
	uint8_t *data = tandem_null(value) ? NULL : (uint8_t *)tandem__allocate(peer, most);
	tandem_bytes bytes = {data, data ? tandem_decode(value, data, most) : 0};
	return bytes;
}

/* Returns the index of a string among some words, or 0. */
static int32_t tandem__read_word(tandem_json value, const char *const *words, int32_t count) {
	while (--count > 0 && !tandem_is(value, words[count])) {}
	return count;
}

typedef void tandem__reader(tandem_peer *peer, tandem_json value, void *out);

static void *tandem__read_array(tandem_peer *peer, tandem_json array, size_t item_size, tandem__reader *read, int32_t *count) {
	size_t n = 0;
	for (tandem_json item = tandem_first(array); item; item = tandem_next(item)) n++;
	char *items = n > 0 ? (char *)tandem__allocate(peer, n * item_size) : NULL;
	for (tandem_json item = tandem_first(array); items && item; item = tandem_next(item)) read(peer, item, items + (size_t)(*count)++ * item_size);
	return items;
}

static void tandem__read_seat(tandem_peer *peer, tandem_json value, void *out) {
	(void)peer;
	*(int32_t *)out = (int32_t)tandem_int(value);
}

static void tandem__read_input(tandem_peer *peer, tandem_json value, void *out) { *(tandem_bytes *)out = tandem__read_bytes(peer, value); }

static void tandem__read_change(tandem_peer *peer, tandem_json value, void *out) {
	tandem_change *c = (tandem_change *)out;
	c->type = tandem__read_text(peer, value, "type");
	c->name = tandem__read_text(peer, value, "name");
	c->data = tandem__read_bytes(peer, tandem_get(value, "data"));
	c->seat = tandem__read_int(value, "seat");
	c->peer = tandem__read_int(value, "peer");
}

static void tandem__read_command(tandem_peer *peer, tandem_json value, void *out) {
	tandem_command *c = (tandem_command *)out;
	c->data = tandem__read_bytes(peer, tandem_get(value, "data"));
	c->seat = tandem__read_int(value, "seat");
}

static void tandem__read_request(tandem_peer *peer, tandem_json value, void *out) {
	static const char *const actions[] = {"save", "load", "step", "share"};
	tandem_request *r = (tandem_request *)out;
	r->action = tandem__read_word(tandem_get(value, "do"), actions, 4);
	r->frame = tandem__read_int(value, "frame");
	if (r->action == TANDEM_LOAD) r->state = tandem__read_bytes(peer, tandem_get(value, "state"));
	if (r->action == TANDEM_SAVE && tandem_bool(tandem_get(value, "checksum_only"))) r->flags = TANDEM_CHECKSUM_ONLY;
	if (r->action != TANDEM_STEP) return;
	if (tandem_bool(tandem_get(value, "replay"))) r->flags |= TANDEM_REPLAY;
	if (tandem_bool(tandem_get(value, "catch_up"))) r->flags |= TANDEM_CATCH_UP;
	for (tandem_json seat = tandem_first(tandem_get(value, "predicted")); seat; seat = tandem_next(seat)) r->predicted |= 1u << tandem_int(seat);
	r->inputs = (tandem_bytes *)tandem__read_array(peer, tandem_get(value, "inputs"), sizeof *r->inputs, tandem__read_input, &r->input_count);
	r->changes = (tandem_change *)tandem__read_array(peer, tandem_get(value, "changes"), sizeof *r->changes, tandem__read_change, &r->change_count);
	r->commands = (tandem_command *)tandem__read_array(peer, tandem_get(value, "commands"), sizeof *r->commands, tandem__read_command, &r->command_count);
}

static void tandem__read_event(tandem_peer *peer, tandem_json value, void *out) {
	tandem_event *e = (tandem_event *)out;
	e->type = tandem__read_text(peer, value, "type");
	e->reason = tandem__read_text(peer, value, "reason");
	e->text = tandem__read_text(peer, value, "text");
	e->path = tandem__read_text(peer, value, "path");
	e->topology = tandem__read_text(peer, value, "topology");
	e->code = tandem__read_text(peer, value, "code");
	e->file = tandem__read_text(peer, value, "file");
	e->method = tandem__read_text(peer, value, "method");
	e->identity = tandem__read_bytes(peer, tandem_get(value, "identity"));
	e->peer = tandem__read_int(value, "peer");
	e->seat = tandem__read_int(value, "seat");
	e->frame = tandem__read_int(value, "frame");
	e->done = tandem__read_int(value, "done");
	e->total = tandem__read_int(value, "total");
	e->joiner = tandem__read_int(value, "joiner");
}

static const tandem_tick *tandem__read_tick(tandem_peer *peer, tandem_json value) {
	static const char *const statuses[] = {"waiting", "playing", "paused", "stalled", "catching_up", "ended"};
	tandem__free_blocks(peer);
	tandem_tick *t = (tandem_tick *)tandem__allocate(peer, sizeof *t);
	if (!t) return NULL;
	t->status = tandem__read_word(tandem_get(value, "status"), statuses, 6);
	t->frame = tandem__read_int(value, "frame");
	t->input_frame = tandem__read_int(value, "input_frame");
	t->ahead = tandem__read_int(value, "ahead");
	t->from = tandem__read_int(value, "from");
	t->ticks = tandem__read_int(value, "ticks");
	t->confirmed = tandem__read_int(value, "confirmed");
	t->keep_from = tandem__read_int(value, "keep_from");
	t->next_us = tandem_int(tandem_get(value, "next_us"));
	t->fraction = tandem_number(tandem_get(value, "fraction"));
	tandem_json setup = tandem_get(value, "setup"), world = tandem_get(value, "world");
	t->has_setup = !tandem_null(setup);
	t->seed = strtoull(tandem__read_text(peer, setup, "seed"), NULL, 16);
	t->settings = tandem__read_bytes(peer, tandem_get(setup, "settings"));
	t->world = tandem_null(world) ? NULL : world;
	t->seats = (int32_t *)tandem__read_array(peer, tandem_get(value, "seats"), sizeof *t->seats, tandem__read_seat, &t->seat_count);
	t->events = (tandem_event *)tandem__read_array(peer, tandem_get(value, "events"), sizeof *t->events, tandem__read_event, &t->event_count);
	t->requests = (tandem_request *)tandem__read_array(peer, tandem_get(value, "requests"), sizeof *t->requests, tandem__read_request, &t->request_count);
	return peer->broken ? NULL : t;
}

static void tandem__write_owed(tandem__buffer *out, const tandem__room *room) {
	char text[80];
	tandem__print(out, "\"checksums\":[");
	for (size_t i = 0; i < room->save_frames.size / sizeof(int); i++) {
		unsigned long long sum = ((const uint64_t *)(void *)room->checksums.data)[i];
		snprintf(text, sizeof text, "%s{\"frame\":%d,\"checksum\":\"%llx\"}", i > 0 ? "," : "", ((const int *)(void *)room->save_frames.data)[i], sum);
		tandem__print(out, text);
	}
	tandem__print(out, "],\"states\":[");
	for (size_t i = 0; i < room->share_frames.size / sizeof(int); i++) {
		snprintf(text, sizeof text, "%s{\"frame\":%d,\"state\":", i > 0 ? "," : "", ((const int *)(void *)room->share_frames.data)[i]);
		tandem__print(out, text);
		tandem__encode(out, ((const tandem_bytes *)(void *)room->states.data)[i]);
		tandem__print(out, "}");
	}
	tandem__print(out, "]");
}

static const tandem_tick *tandem__ask(tandem_peer *peer, const tandem__room *room, const tandem_bytes *inputs, int count, tandem_json *json) {
	const char *method = room == &peer->look_back ? "look_back.advance" : "advance";
	tandem__buffer *request = &peer->request;
	tandem_json result = NULL;
	tandem__open_request(peer, method);
	tandem__print(request, "{\"inputs\":[");
	for (int i = 0; i < count; i++) {
		if (i > 0) tandem__print(request, ",");
		tandem__encode(request, inputs[i]);
	}
	tandem__print(request, "],");
	tandem__write_owed(request, room);
	tandem__print(request, "}");
	int call = tandem__send_request(peer, method);
	if (call) tandem__collect(peer, call, true, &result);
	if (!result) return NULL;
	/* The tick points into its answer, which must outlast other calls. */
	tandem__buffer last = peer->tick_text;
	peer->tick_text = peer->answer;
	peer->answer = last;
	if (json) *json = result;
	return tandem__read_tick(peer, result);
}

#endif

static void tandem__forget(tandem__room *room, long long below) {
	for (tandem__slot *slot = room->saved; slot; slot = slot->next)
		if (slot->frame < below) slot->frame = -1;
}

static tandem__slot *tandem__find(const tandem__room *room, int frame) {
	tandem__slot *slot = room->saved;
	while (slot && slot->frame != frame) slot = slot->next;
	return slot;
}

/* Keeps a copy of a frame's state. It returns false for lack of memory. */
static bool tandem__keep(tandem__room *room, int frame, tandem_bytes state) {
	tandem__slot *slot = tandem__find(room, frame);
	if (!slot) slot = tandem__find(room, -1);
	if (!slot) {
		slot = (tandem__slot *)calloc(1, sizeof *slot);
		if (!slot) return false;
		slot->next = room->saved;
		room->saved = slot;
	}
	slot->frame = frame;
	slot->state.size = 0;
	tandem__append(&slot->state, state.data, state.size);
	return !slot->state.failed;
}

static bool tandem__save(tandem__room *room, const tandem_game *game, const tandem_request *request) {
	int frame = request->frame;
	bool keeps = !(request->flags & TANDEM_CHECKSUM_ONLY);
	tandem_bytes state = game->save(game->user);
	if (keeps && !tandem__keep(room, frame, state)) return false;
	uint64_t sum = game->checksum ? game->checksum(game->user, state) : tandem_crc32(state);
	tandem__append(&room->checksums, &sum, sizeof sum);
	tandem__append(&room->save_frames, &frame, sizeof frame);
	return !room->checksums.failed && !room->save_frames.failed;
}

/* The slot may be reused before the next frame, so the state is copied. */
static bool tandem__share(tandem__room *room, int frame, tandem_bytes state) {
	void *copy = tandem__reserve(&room->states, sizeof state) ? malloc(state.size + 1) : NULL;
	if (!copy) return false;
	state.data = (const uint8_t *)memcpy(copy, state.data, state.size);
	tandem__append(&room->states, &state, sizeof state);
	tandem__append(&room->share_frames, &frame, sizeof frame);
	return !room->share_frames.failed;
}

static void tandem__step(const tandem_game *game, const tandem_request *request, tandem_json json) {
	tandem_step step;
	memset(&step, 0, sizeof step);
	step.frame = request->frame;
	step.replay = (request->flags & TANDEM_REPLAY) != 0;
	step.catch_up = (request->flags & TANDEM_CATCH_UP) != 0;
	step.request = request;
	step.predicted = tandem_get(json, "predicted");
	step.changes = tandem_get(json, "changes");
	step.commands = tandem_get(json, "commands");
	for (; step.seats < request->input_count && step.seats < TANDEM_MAX_SEATS; step.seats++) step.inputs[step.seats] = request->inputs[step.seats];
	game->step(game->user, &step);
}

/* Returns false for lack of memory. */
static bool tandem__carry_out(tandem__room *room, const tandem_game *game, const tandem_request *request, tandem_json json) {
	if (request->action == TANDEM_SAVE) return tandem__save(room, game, request);
	if (request->action == TANDEM_STEP) {
		tandem__step(game, request, json);
		return true;
	}
	if (request->state.data) {
		tandem__forget(room, INT64_MAX);
		if (!tandem__keep(room, request->frame, request->state)) return false;
	}
	const tandem__slot *slot = tandem__find(room, request->frame);
	if (!slot) return true; /* the next frame will be refused, or the desync found */
	tandem_bytes state = {(const uint8_t *)slot->state.data, slot->state.size};
	if (request->action == TANDEM_SHARE) return tandem__share(room, request->frame, state);
	game->load(game->user, state);
	return true;
}

/* Says why a frame cannot be asked for, if it cannot. */
static bool tandem__may_ask(tandem_peer *peer, const tandem_game *game, const tandem_bytes *inputs, int count) {
	bool valid = count >= 0 && count <= TANDEM_MAX_SEATS && (inputs || count == 0);
	if (peer->broken) return false;
	for (int i = 0; valid && i < count; i++) valid = inputs[i].size <= TANDEM_MAX_INPUT && (inputs[i].data || inputs[i].size == 0);
	if (!valid) return tandem__fail(peer, "invalid_params", "give an input for each local seat, of at most 256 bytes, and no null pointer");
	if (game && !(game->save && game->load && game->step)) return tandem__fail(peer, "invalid_params", "the game lacks save, load or step");
	for (const tandem__call *call = peer->calls; call; call = call->next)
		if (call->changes_room && call->answer.size == 0) return tandem__fail(peer, "out_of_order", "a room is being entered or left; poll that call to its end");
	return true;
}

static const tandem_tick *tandem__frame(tandem_peer *peer, tandem__room *room, const tandem_game *game, const tandem_bytes *inputs, int count, tandem_json *json) {
	int64_t began = tandem__now_us();
	const tandem_tick *tick = tandem__may_ask(peer, game, inputs, count) ? tandem__ask(peer, room, inputs, count, json) : NULL;
	if (!tick) return NULL;
	tandem__drop_owed(room);
	room->due_us = began + tick->next_us;
	if (!game) return tick;

	if (game->setup && tick->has_setup) game->setup(game->user, tick->seed, tick->settings);
	tandem_json text = json ? tandem_first(tandem_get(*json, "requests")) : NULL;
	for (int32_t i = 0; i < tick->request_count; i++, text = tandem_next(text)) {
		if (tandem__carry_out(room, game, &tick->requests[i], text)) continue;
		tandem__no_memory(peer);
		return NULL;
	}
	tandem__forget(room, tick->keep_from);
	for (int32_t i = 0; i < tick->event_count; i++) {
		if (strcmp(tick->events[i].type, "finished") != 0) continue;
		tandem__forget(room, INT64_MAX);
		if (game->finished) game->finished(game->user, tick->events[i].frame);
	}
	return tick;
}

const tandem_tick *tandem_frame(tandem_peer *peer, const tandem_game *game, const tandem_bytes *inputs, int count) {
	return peer ? tandem__frame(peer, &peer->room, game, inputs, count, NULL) : NULL;
}

const tandem_tick *tandem_look_back_frame(tandem_peer *peer, const tandem_game *game) {
	return peer ? tandem__frame(peer, &peer->look_back, game, NULL, 0, NULL) : NULL;
}

tandem_json tandem_advance(tandem_peer *peer, const tandem_game *game, const tandem_bytes *inputs, int count) {
	tandem_json json = NULL;
	return peer && tandem__frame(peer, &peer->room, game, inputs, count, &json) ? json : NULL;
}

void tandem_wait(const tandem_peer *peer) {
	for (int64_t left; peer && (left = peer->room.due_us - tandem__now_us()) > 0;) tandem__sleep_us(left);
}

#endif /* TANDEM_IMPLEMENTATION */
#endif /* TANDEM_H */

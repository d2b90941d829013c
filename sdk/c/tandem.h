/* Starts Tandem's side-car, and runs a game's rollback loop through it.
 *
 * docs/sdk.md is the guide, and docs/sidecar.md lists the methods. In one C file, define
 * TANDEM_IMPLEMENTATION and include this before any other header. One thread at a time may use a peer.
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

typedef struct tandem_peer tandem_peer;

/* A value inside the last answer, valid until the peer's next call. NULL is a missing value,
 * and every function that reads one takes it. */
typedef const char *tandem_json;

typedef struct {
	const uint8_t *data;
	size_t size;
} tandem_bytes;

typedef struct {
	int frame, seats;
	tandem_bytes inputs[TANDEM_MAX_SEATS]; /* data is NULL for a seat that is empty or absent */
	bool replay;
	bool catch_up; /* nobody is to see or hear this frame */
	tandem_json predicted, changes;
	tandem_json commands; /* each has a "seat", and "data" for tandem_decode */
} tandem_step;

/* What tandem_advance drives. The callbacks must neither call the peer nor keep its pointers. */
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

/* Runs `program serve --stdio flags...`; flags is NULL or ends with NULL. It returns NULL only
 * for lack of memory: if the program cannot start, every call fails with no_sidecar. */
tandem_peer *tandem_start(const char *program, const char *const *flags);
/* Leaves the room, waits for the side-car to exit, and frees the peer. */
void tandem_close(tandem_peer *peer);

/* Waits for a method's result, and returns NULL on failure. params is a JSON object, or NULL. */
tandem_json tandem_call(tandem_peer *peer, const char *method, const char *params);
/* Takes an input for each local seat, carries out the requests, and returns as tandem_call does.
 * A room without rollback needs no game. */
tandem_json tandem_advance(tandem_peer *peer, const tandem_game *game, const tandem_bytes *inputs, int count);
/* Sleeps until the next tandem_advance is due. */
void tandem_wait(const tandem_peer *peer);

/* Why the last call failed: the side-car's data.reason, or else no_sidecar or no_memory. After
 * either of those two, the peer can only be closed. */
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

/* The child inherits stderr, so that there is no pipe for us to drain. No other process inherits
 * our end of its stdin, which therefore closes however the game ends. */
#ifdef _WIN32

#include <windows.h>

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

static int64_t tandem__now_us(void) {
	LARGE_INTEGER count, rate;
	QueryPerformanceCounter(&count);
	QueryPerformanceFrequency(&rate);
	return (int64_t)((double)count.QuadPart * 1e6 / (double)rate.QuadPart);
}

static void tandem__sleep_us(int64_t us) { Sleep((DWORD)((us + 999) / 1000)); }

static void tandem__stop(const tandem__child *child) {
	CloseHandle(child->in);
	if (WaitForSingleObject(child->process, TANDEM__EXIT_MS) != WAIT_OBJECT_0) TerminateProcess(child->process, 1);
	CloseHandle(child->out);
	CloseHandle(child->process);
}

#else

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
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

static int64_t tandem__now_us(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void tandem__sleep_us(int64_t us) {
	struct timespec span = {(time_t)(us / 1000000), (long)(us % 1000000) * 1000};
	nanosleep(&span, NULL);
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

/* A slot whose frame is -1 is free, and keeps its memory for the next save. */
typedef struct tandem__slot {
	struct tandem__slot *next;
	int frame;
	tandem__buffer state;
} tandem__slot;

/* All that the client keeps about one room. The next room starts with all of it zero. */
typedef struct {
	tandem__buffer checksums, states; /* the items that the next advance owes */
	tandem__slot *saved;
	int64_t due_us;
} tandem__room;

static void tandem__clear_room(tandem__room *room) {
	while (room->saved) {
		tandem__slot *slot = room->saved;
		room->saved = slot->next;
		free(slot->state.data);
		free(slot);
	}
	free(room->checksums.data);
	free(room->states.data);
	memset(room, 0, sizeof *room);
}

/* When one of these methods succeeds, the last room is over. */
static bool tandem__changes_room(const char *method) {
	static const char *const methods[] = {"host", "join", "quick_match", "replay", "leave"};
	for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
		if (strcmp(method, methods[i]) == 0) return true;
	return false;
}

struct tandem_peer {
	tandem__child child;
	bool started, broken;
	char reason[64], message[1024];
	tandem__buffer request, answer;
	tandem__room room;
};

static tandem_json tandem__break(tandem_peer *peer, const char *reason, const char *message) {
	peer->broken = true;
	snprintf(peer->reason, sizeof peer->reason, "%s", reason);
	snprintf(peer->message, sizeof peer->message, "%s", message);
	return NULL;
}

static tandem_json tandem__no_memory(tandem_peer *peer) { return tandem__break(peer, "no_memory", "out of memory"); }

static tandem_json tandem__exited(tandem_peer *peer) {
	return tandem__break(peer, "no_sidecar", "the side-car has exited; its log is on stderr");
}

const char *tandem_reason(const tandem_peer *peer) { return peer->reason; }

const char *tandem_message(const tandem_peer *peer) { return peer->message; }

tandem_peer *tandem_start(const char *program, const char *const *flags) {
	size_t count = 0;
	while (flags && flags[count]) count++;
	const char **argv = (const char **)calloc(count + 4, sizeof *argv);
	tandem_peer *peer = argv ? (tandem_peer *)calloc(1, sizeof *peer) : NULL;
	if (peer) {
		argv[0] = program;
		argv[1] = "serve";
		argv[2] = "--stdio";
		for (size_t i = 0; i < count; i++) argv[3 + i] = flags[i];
		peer->started = tandem__spawn(&peer->child, argv);
		if (!peer->started) tandem__break(peer, "no_sidecar", "cannot start the side-car; check its path");
	}
	free(argv);
	return peer;
}

void tandem_close(tandem_peer *peer) {
	if (!peer) return;
	if (peer->started) tandem__stop(&peer->child);
	tandem__clear_room(&peer->room);
	free(peer->request.data);
	free(peer->answer.data);
	free(peer);
}

static void tandem__forget(tandem_peer *peer, long long below) {
	for (tandem__slot *slot = peer->room.saved; slot; slot = slot->next)
		if (slot->frame < below) slot->frame = -1;
}

static tandem__slot *tandem__find(const tandem_peer *peer, int frame) {
	tandem__slot *slot = peer->room.saved;
	while (slot && slot->frame != frame) slot = slot->next;
	return slot;
}

/* Returns an empty buffer for the frame, with room for size bytes, or NULL. */
static tandem__buffer *tandem__claim(tandem_peer *peer, int frame, size_t size) {
	tandem__slot *slot = tandem__find(peer, frame);
	if (!slot) slot = tandem__find(peer, -1);
	if (!slot) {
		slot = (tandem__slot *)calloc(1, sizeof *slot);
		if (!slot) return NULL;
		slot->next = peer->room.saved;
		peer->room.saved = slot;
	}
	slot->frame = frame;
	slot->state.size = 0;
	return tandem__reserve(&slot->state, size) ? &slot->state : NULL;
}

/* One call is under way at a time, and so one id serves, and the next line is the answer. */
static void tandem__begin(tandem_peer *peer, const char *method) {
	peer->request.size = 0;
	tandem__print(&peer->request, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"");
	tandem__print(&peer->request, method);
	tandem__print(&peer->request, "\",\"params\":");
}

static tandem_json tandem__exchange(tandem_peer *peer) {
	tandem__buffer *request = &peer->request, *answer = &peer->answer;
	if (peer->broken) return NULL;
	tandem__print(request, "}\n");
	if (request->failed) return tandem__no_memory(peer);
	for (size_t sent = 0; sent < request->size;) {
		size_t n = tandem__write(&peer->child, request->data + sent, request->size - sent);
		if (n == 0) return tandem__exited(peer);
		sent += n;
	}
	answer->size = 0;
	do {
		if (!tandem__reserve(answer, 4096)) return tandem__no_memory(peer);
		size_t n = tandem__read(&peer->child, answer->data + answer->size, answer->room - answer->size - 1);
		if (n == 0) return tandem__exited(peer);
		answer->size += n;
	} while (answer->data[answer->size - 1] != '\n');
	answer->data[answer->size] = '\0';

	tandem_json result = tandem_get(answer->data, "result");
	tandem_json error = result ? NULL : tandem_get(answer->data, "error");
	tandem_text(tandem_get(tandem_get(error, "data"), "reason"), peer->reason, sizeof peer->reason);
	tandem_text(tandem_get(error, "message"), peer->message, sizeof peer->message);
	return result;
}

tandem_json tandem_call(tandem_peer *peer, const char *method, const char *params) {
	tandem__begin(peer, method);
	for (const char *p = params ? params : "{}"; *p; p++) tandem__append(&peer->request, *p == '\n' ? " " : p, 1);
	tandem_json result = tandem__exchange(peer);
	if (result && tandem__changes_room(method)) tandem__clear_room(&peer->room);
	return result;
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

static void tandem__step(const tandem_game *game, int frame, tandem_json request) {
	uint8_t inputs[TANDEM_MAX_SEATS][TANDEM_MAX_INPUT];
	tandem_step step;
	memset(&step, 0, sizeof step);
	step.frame = frame;
	step.replay = tandem_bool(tandem_get(request, "replay"));
	step.catch_up = tandem_bool(tandem_get(request, "catch_up"));
	step.predicted = tandem_get(request, "predicted");
	step.changes = tandem_get(request, "changes");
	step.commands = tandem_get(request, "commands");
	tandem_json input = tandem_first(tandem_get(request, "inputs"));
	for (; input && step.seats < TANDEM_MAX_SEATS; input = tandem_next(input), step.seats++) {
		if (tandem_null(input)) continue;
		step.inputs[step.seats].data = inputs[step.seats];
		step.inputs[step.seats].size = tandem_decode(input, inputs[step.seats], TANDEM_MAX_INPUT);
	}
	game->step(game->user, &step);
}

static void tandem__owe(tandem__buffer *list, int frame, const char *field) {
	char text[64];
	snprintf(text, sizeof text, "%s{\"frame\":%d,\"%s\":", list->size > 0 ? "," : "", frame, field);
	tandem__print(list, text);
}

/* Returns false for lack of memory. */
static bool tandem__carry_out(tandem_peer *peer, const tandem_game *game, tandem_json request) {
	tandem_json what = tandem_get(request, "do"), given = tandem_get(request, "state");
	int frame = (int)tandem_int(tandem_get(request, "frame"));
	if (given) {
		size_t most = (size_t)(tandem__skip(given) - given) / 4 * 3;
		tandem__forget(peer, INT64_MAX);
		tandem__buffer *copy = tandem__claim(peer, frame, most);
		if (!copy) return false;
		copy->size = tandem_decode(given, (uint8_t *)copy->data, most);
	}
	if (tandem_is(what, "step")) {
		tandem__step(game, frame, request);
	} else if (tandem_is(what, "save")) {
		char text[24];
		tandem_bytes state = game->save(game->user);
		tandem__buffer *copy = tandem__claim(peer, frame, state.size);
		if (!copy) return false;
		tandem__append(copy, state.data, state.size);
		unsigned long long sum = game->checksum ? game->checksum(game->user, state) : tandem_crc32(state);
		snprintf(text, sizeof text, "\"%llx\"}", sum);
		tandem__owe(&peer->room.checksums, frame, "checksum");
		tandem__print(&peer->room.checksums, text);
	} else {
		const tandem__slot *slot = tandem__find(peer, frame);
		if (!slot) return true; /* the side-car will refuse the next advance, or find the desync */
		tandem_bytes state = {(const uint8_t *)slot->state.data, slot->state.size};
		if (tandem_is(what, "load")) game->load(game->user, state);
		if (tandem_is(what, "share")) {
			tandem__owe(&peer->room.states, frame, "state");
			tandem__encode(&peer->room.states, state);
			tandem__print(&peer->room.states, "}");
		}
	}
	return !peer->room.checksums.failed && !peer->room.states.failed;
}

tandem_json tandem_advance(tandem_peer *peer, const tandem_game *game, const tandem_bytes *inputs, int count) {
	int64_t began = tandem__now_us();
	tandem__buffer *request = &peer->request;
	tandem__begin(peer, "advance");
	tandem__print(request, "{\"inputs\":[");
	for (int i = 0; i < count; i++) {
		if (i > 0) tandem__print(request, ",");
		tandem__encode(request, inputs[i]);
	}
	tandem__print(request, "],\"checksums\":[");
	tandem__append(request, peer->room.checksums.data, peer->room.checksums.size);
	tandem__print(request, "],\"states\":[");
	tandem__append(request, peer->room.states.data, peer->room.states.size);
	tandem__print(request, "]}");
	tandem_json tick = tandem__exchange(peer);
	if (!tick) return NULL;
	peer->room.checksums.size = peer->room.states.size = 0;
	peer->room.due_us = began + tandem_int(tandem_get(tick, "next_us"));
	if (!game) return tick;

	tandem_json setup = tandem_get(tick, "setup");
	if (game->setup && !tandem_null(setup)) {
		char seed[17];
		uint8_t data[4096];
		size_t size = tandem_decode(tandem_get(setup, "settings"), data, sizeof data);
		tandem_bytes settings = {data, size};
		game->setup(game->user, strtoull(tandem_text(tandem_get(setup, "seed"), seed, sizeof seed), NULL, 16), settings);
	}
	for (tandem_json r = tandem_first(tandem_get(tick, "requests")); r; r = tandem_next(r))
		if (!tandem__carry_out(peer, game, r)) return tandem__no_memory(peer);
	tandem__forget(peer, tandem_int(tandem_get(tick, "keep_from")));
	for (tandem_json e = tandem_first(tandem_get(tick, "events")); e; e = tandem_next(e)) {
		if (!tandem_is(tandem_get(e, "type"), "finished")) continue;
		tandem__forget(peer, INT64_MAX);
		game->finished(game->user, (int)tandem_int(tandem_get(e, "frame")));
	}
	return tick;
}

void tandem_wait(const tandem_peer *peer) {
	for (int64_t left; (left = peer->room.due_us - tandem__now_us()) > 0;) tandem__sleep_us(left);
}

#endif /* TANDEM_IMPLEMENTATION */
#endif /* TANDEM_H */

/* The library's functions. Each readies its thread, calls Go, and then gives the game its log, with no Go frame beneath the callback. */
#include "_cgo_export.h"

#if defined(__linux__) && !defined(__ANDROID__)

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* Go makes every signal handler of the process run on the thread's alternate stack. The handler by which .NET stops a
 * thread for its collector overflows the small one that .NET has set, so a thread that has one gets a larger. */
enum { SIGNAL_STACK = 1 << 20 };

static pthread_key_t stack_key;
static pthread_once_t stack_key_once = PTHREAD_ONCE_INIT;
static _Thread_local bool ready;

static void free_signal_stack(void *memory) {
	stack_t present, none = {.ss_flags = SS_DISABLE};
	if (sigaltstack(NULL, &present) == 0 && present.ss_sp == memory) sigaltstack(&none, NULL);
	munmap(memory, SIGNAL_STACK);
}

static void make_stack_key(void) { pthread_key_create(&stack_key, free_signal_stack); }

static void enter(void) {
	stack_t present;
	if (ready) return;
	ready = true;
	if (sigaltstack(NULL, &present) != 0 || present.ss_flags != 0 || present.ss_size >= SIGNAL_STACK) return;
	stack_t larger = {.ss_size = SIGNAL_STACK};
	larger.ss_sp = mmap(NULL, SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (larger.ss_sp == MAP_FAILED) return;
	pthread_once(&stack_key_once, make_stack_key);
	pthread_setspecific(stack_key, larger.ss_sp);
	sigaltstack(&larger, NULL);
}

#else

static void enter(void) {}

#endif

static int32_t leave(libtandem_peer peer, int outcome) {
	libtandem_log log;
	uintptr_t user;
	for (char *line; outcome & HAS_LOG && (line = tandem_go_next_log(peer, &log, &user)); free(line))
		if (log) log((void *)user, line);
	return outcome & SUCCEEDED;
}

int32_t libtandem_version(void) { return LIBTANDEM_VERSION; }

int32_t libtandem_open(const char *const *flags, int32_t count, libtandem_log log, void *user, libtandem_peer *peer, libtandem_error *error) {
	enter();
	return tandem_go_open((char **)flags, count, log, (uintptr_t)user, peer, error) & SUCCEEDED;
}

int32_t libtandem_send(libtandem_peer peer, const char *line, size_t size, libtandem_error *error) {
	enter();
	return leave(peer, tandem_go_send(peer, (char *)line, size, error));
}

int32_t libtandem_receive(libtandem_peer peer, int32_t wait_ms, tandem_bytes *line, libtandem_error *error) {
	enter();
	return leave(peer, tandem_go_receive(peer, wait_ms, line, error));
}

int32_t libtandem_advance(libtandem_peer peer, const libtandem_turn *turn, const tandem_tick **tick, libtandem_error *error) {
	enter();
	return leave(peer, tandem_go_advance(peer, (libtandem_turn *)turn, (tandem_tick **)tick, error));
}

int32_t libtandem_tick_json(libtandem_peer peer, int32_t look_back, tandem_bytes *text, libtandem_error *error) {
	enter();
	return leave(peer, tandem_go_tick_json(peer, look_back, text, error));
}

int32_t libtandem_close(libtandem_peer peer, int32_t wait_ms, libtandem_error *error) {
	enter();
	leave(peer, HAS_LOG);
	return tandem_go_close(peer, wait_ms, error) & SUCCEEDED;
}

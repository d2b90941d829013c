/* The library's functions. Each readies its thread, calls Go, and then gives the game its log, with no Go frame beneath the callback. */
#include "_cgo_export.h"

static int32_t leave(libtandem_peer peer, int outcome) {
	libtandem_log log;
	uintptr_t user;
	for (char *line; outcome & HAS_LOG && (line = tandem_go_next_log(peer, &log, &user)); free(line)) {
		tandem_leave_go();
		if (log) log((void *)user, line);
		tandem_enter_go();
	}
	tandem_leave_go();
	return outcome & SUCCEEDED;
}

int32_t libtandem_version(void) { return LIBTANDEM_VERSION; }

int32_t libtandem_open(const char *const *flags, int32_t count, libtandem_log log, void *user, libtandem_peer *peer, libtandem_error *error) {
	tandem_enter_go();
	return leave(0, tandem_go_open((char **)flags, count, log, (uintptr_t)user, peer, error) & SUCCEEDED);
}

int32_t libtandem_send(libtandem_peer peer, const char *line, size_t size, libtandem_error *error) {
	tandem_enter_go();
	return leave(peer, tandem_go_send(peer, (char *)line, size, error));
}

int32_t libtandem_receive(libtandem_peer peer, int32_t wait_ms, tandem_bytes *line, libtandem_error *error) {
	tandem_enter_go();
	return leave(peer, tandem_go_receive(peer, wait_ms, line, error));
}

int32_t libtandem_advance(libtandem_peer peer, const libtandem_turn *turn, const tandem_tick **tick, libtandem_error *error) {
	tandem_enter_go();
	return leave(peer, tandem_go_advance(peer, (libtandem_turn *)turn, (tandem_tick **)tick, error));
}

int32_t libtandem_tick_json(libtandem_peer peer, int32_t look_back, tandem_bytes *text, libtandem_error *error) {
	tandem_enter_go();
	return leave(peer, tandem_go_tick_json(peer, look_back, text, error));
}

int32_t libtandem_close(libtandem_peer peer, int32_t wait_ms, libtandem_error *error) {
	tandem_enter_go();
	if (!leave(peer, tandem_go_close(peer, wait_ms, error))) return 0;
	tandem_enter_go();
	tandem_go_release(peer);
	return leave(peer, SUCCEEDED);
}

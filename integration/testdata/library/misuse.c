/* Gives libtandem's own functions bad handles, null pointers and wrong lengths: misuse FLAG... */
#include "check.h"

static libtandem_error error;
static int lines;

#define REFUSED(call, why) CHECK(!(call) && strcmp(error.reason, why) == 0 && *error.message)

static void count_line(void *user, const char *line) { *(int *)user += strstr(line, "level=") != NULL; }

int main(int argc, char **argv) {
	const char *const *flags = (const char *const *)argv + 1, *none[] = {NULL}, *wrong[] = {"--emulate-loss", "5"};
	const char host[] = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"host\",\"params\":{\"game\":\"g/1\",\"players\":1}}";
	const char unanswered[] = "{\"jsonrpc\":\"2.0\",\"method\":\"nothing\"}";
	libtandem_peer peer, closed;
	const tandem_tick *tick;
	tandem_bytes line, input = {(const uint8_t *)"x", 1};
	libtandem_turn turn = {&input, NULL, NULL, 1, 0, 0, 0};

	REFUSED(libtandem_open(flags, argc - 1, NULL, NULL, NULL, &error), "invalid_params");
	REFUSED(libtandem_open(NULL, 1, NULL, NULL, &peer, &error), "invalid_params");
	REFUSED(libtandem_open(none, 1, NULL, NULL, &peer, &error), "invalid_params");
	REFUSED(libtandem_open(flags, -1, NULL, NULL, &peer, &error), "invalid_params");
	REFUSED(libtandem_open(wrong, 2, NULL, NULL, &peer, &error), "bad_settings");
	CHECK(libtandem_open(NULL, 0, NULL, NULL, &closed, NULL) && libtandem_close(closed, 0, NULL));
	CHECK(libtandem_open(flags, argc - 1, count_line, &lines, &peer, &error));

	const libtandem_peer bad[] = {0, closed, peer + 1, UINT64_MAX};
	for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
		REFUSED(libtandem_send(bad[i], host, sizeof host - 1, &error), "bad_handle");
		REFUSED(libtandem_receive(bad[i], 0, &line, &error), "bad_handle");
		REFUSED(libtandem_advance(bad[i], &turn, &tick, &error), "bad_handle");
		REFUSED(libtandem_tick_json(bad[i], 0, &line, &error), "bad_handle");
		REFUSED(libtandem_close(bad[i], 0, &error), "bad_handle");
		CHECK(!libtandem_close(bad[i], 0, NULL));
	}
	REFUSED(libtandem_send(peer, NULL, 5, &error), "invalid_params");
	REFUSED(libtandem_send(peer, host, SIZE_MAX, &error), "invalid_params");
	REFUSED(libtandem_receive(peer, 0, NULL, &error), "invalid_params");
	REFUSED(libtandem_advance(peer, &turn, &tick, &error), "out_of_order");
	CHECK(libtandem_receive(peer, -5, &line, &error) && !line.data);
	CHECK(libtandem_send(peer, host, 20, &error) && libtandem_receive(peer, 0, &line, &error) && strstr((const char *)line.data, "bad_json"));
	CHECK(lines == 0 && libtandem_send(peer, unanswered, sizeof unanswered - 1, &error) && lines == 1);

	CHECK(libtandem_send(peer, host, sizeof host - 1, &error) && libtandem_receive(peer, 30000, &line, &error));
	CHECK(tandem_get((tandem_json)line.data, "result"));
	REFUSED(libtandem_advance(peer, NULL, &tick, &error), "invalid_params");
	REFUSED(libtandem_advance(peer, &turn, NULL, &error), "invalid_params");
	REFUSED(libtandem_tick_json(peer, 0, NULL, &error), "invalid_params");
	const uint8_t many[300] = {0};
	const uint64_t sum = 0;
	const tandem_bytes null_input = {NULL, 1}, long_input = {many, sizeof many}, endless = {many, SIZE_MAX};
	const libtandem_turn turns[] = {
		{NULL, NULL, NULL, 1, 0, 0, 0}, {&input, NULL, NULL, -1, 0, 0, 0}, {&input, NULL, NULL, 0, 0, 0, 0}, {&input, NULL, NULL, INT32_MAX, 0, 0, 0},
		{&null_input, NULL, NULL, 1, 0, 0, 0}, {&long_input, NULL, NULL, 1, 0, 0, 0}, {&endless, NULL, NULL, 1, 0, 0, 0},
		{&input, NULL, NULL, 1, 1, 0, 0}, {&input, &input, NULL, 1, 1, 0, 0}, {&input, NULL, NULL, 1, 0, 1, 0}, {&input, NULL, &sum, 1, 0, 1, 0}};
	for (size_t i = 0; i < sizeof turns / sizeof *turns; i++) REFUSED(libtandem_advance(peer, &turns[i], &tick, &error), "invalid_params");
	CHECK(libtandem_advance(peer, &turn, &tick, &error) && tick->seat_count == 1);

	/* A pointer that leads nowhere breaks its peer, and nothing else. */
	REFUSED(libtandem_send(peer, (const char *)(uintptr_t)0x10000, 100, &error), "panic");
	REFUSED(libtandem_receive(peer, 0, &line, &error), "panic");
	CHECK(libtandem_close(peer, 5000, &error) && libtandem_open(NULL, 0, NULL, NULL, &peer, &error) && libtandem_receive(peer, 0, &line, &error));
	CHECK(libtandem_close(peer, 0, &error));

	CHECK(!tandem_call(NULL, "hello", NULL) && !tandem_frame(NULL, NULL, NULL, 0) && strcmp(tandem_reason(NULL), "bad_handle") == 0);
	return 0;
}

#define TANDEM_IMPLEMENTATION
#include "tandem.h"

static tandem_bytes save(void *user) { return (tandem_bytes){user, 1}; }

static void load(void *user, tandem_bytes state) { *(bool *)user = state.data[0]; }

static void step(void *user, const tandem_step *s) {
	if (s->catch_up) printf("catch_up %d\n", s->frame);
	for (tandem_json command = tandem_first(s->commands); command; command = tandem_next(command)) {
		uint8_t data[8] = {0};
		tandem_decode(tandem_get(command, "data"), data, 7);
		printf("command %lld %s\n", tandem_int(tandem_get(command, "seat")), (char *)data);
		*(bool *)user = true;
	}
}

int main(void) {
	uint8_t button = 0;
	uint16_t state = 0;
	for (int i = 0; i < 1000; i++) {
		button = tandem_button_set(button, i * i / 7 % 3 == 0);
		if (i % 9 >= 6) continue;
		uint8_t input[] = {9, (uint8_t)(button - 6 * (i % 31 == 0))};
		state = tandem_button_update(state, (tandem_bytes){input, i % 97 == 0 ? 0 : 2}, 1);
		printf("%d %d %d\n", state, tandem_button_pressed(state), tandem_button_held(state));
	}

	bool done = false, sent = false;
	tandem_game game = {.user = &done, .save = save, .load = load, .step = step};
	tandem_peer *peer = tandem_start("peer", (const char *const[]){"--listen", "127.0.0.1:0", NULL});
	tandem_json tick = tandem_call(peer, "host", "{\"game\":\"inputs/1\",\"players\":1,\"record\":\"c.replay\"}");
	while (tick && !done) {
		tandem_wait(peer);
		tick = tandem_advance(peer, &game, &(tandem_bytes){&button, 1}, 1);
		if (tandem_is(tandem_get(tick, "status"), "playing") && !sent) {
			tick = tandem_call(peer, "send_command", "{\"data\":\"YnV5\"}");
			sent = true;
		}
	}
	tandem_call(peer, "leave", "{}");
	tandem_call(peer, "replay", "{\"game\":\"inputs/1\",\"file\":\"c.replay\"}");
	tick = tandem_call(peer, "seek", "{\"frame\":1}");
	while (tick && tandem_int(tandem_get(tick, "frame")) < 1) tick = tandem_advance(peer, &game, NULL, 0);
	tandem_close(peer);
	return !tick;
}

/* The game of go/main.go. Its state has no padding, and is saved as it lies in a little-endian machine's memory. */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEATS 4

typedef struct {
	uint16_t button, in_play, passes, heat;
} player;

static struct {
	uint16_t holder;
	player players[SEATS];
} state;

static bool over;
static volatile sig_atomic_t interrupted;

static void interrupt(int number) { interrupted = number; }

static tandem_bytes save(void *user) {
	(void)user;
	return (tandem_bytes){(const uint8_t *)&state, sizeof state};
}

static void load(void *user, tandem_bytes saved) {
	(void)user;
	if (saved.size == sizeof state) memcpy(&state, saved.data, saved.size);
}

static void step(void *user, const tandem_step *frame) {
	(void)user;
	for (int i = 0; i < frame->request->change_count; i++) {
		const tandem_change *change = &frame->request->changes[i];
		state.players[change->seat].in_play = strcmp(change->type, "joined") == 0 || strcmp(change->type, "returned") == 0;
	}
	for (int seat = 0; seat < frame->seats; seat++)
		state.players[seat].button = tandem_button_update(state.players[seat].button, frame->inputs[seat], 0);
	player *holder = &state.players[state.holder];
	if (holder->in_play && !tandem_button_pressed(holder->button)) {
		holder->heat++;
		return;
	}
	if (holder->in_play) holder->passes++;
	state.holder = (uint16_t)((state.holder + 1) % SEATS);
}

static void finished(void *user, int frame) {
	(void)frame;
	tandem_bytes saved = save(user);
	printf("result ");
	for (size_t i = 0; i < saved.size; i++) printf("%02x", saved.data[i]);
	printf("\n");
	over = true;
}

static bool enter(tandem_peer *peer, const char *code) {
	char text[256], params[320] = "{\"game\": \"potato/1\", \"players\": 4, \"min_players\": 2}";
	if (code) {
		if (!tandem_quote(code, text, sizeof text)) return false;
		snprintf(params, sizeof params, "{\"game\": \"potato/1\", \"code\": %s}", text);
	}
	tandem_json room = tandem_call(peer, code ? "join" : "host", params);
	if (room) printf("code %s\n", tandem_text(tandem_get(room, "code"), text, sizeof text));
	return room != NULL;
}

static bool play(tandem_peer *peer) {
	const tandem_game game = {.save = save, .load = load, .step = step, .finished = finished};
	uint8_t button = 0;
	int passes = 0;
	while (!over) {
		tandem_wait(peer);
		button = tandem_button_set(button, rand() % 8 == 0);
		const tandem_tick *tick = tandem_frame(peer, &game, &(tandem_bytes){&button, 1}, 1);
		if (!tick || tick->status == TANDEM_ENDED) return false;
		for (const tandem_event *e = tick->events; e < tick->events + tick->event_count; e++)
			printf("%s %d %d %s %s\n", e->type, e->peer, e->frame, e->reason, e->text);
		if (state.players[tick->seats[0]].passes > passes) {
			passes = state.players[tick->seats[0]].passes;
			printf("passed %d\n", passes);
		}
		if (interrupted) {
			char params[32];
			snprintf(params, sizeof params, "{\"frame\": %d}", tick->frame);
			if (!tandem_call(peer, "finish", params)) return false;
			interrupted = 0;
		}
	}
	return true;
}

int main(int argc, char **argv) {
	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGINT, interrupt);
	tandem_peer *peer = tandem_start("peer", NULL);
	if (!peer) return 1;
	bool played = enter(peer, argc > 1 ? argv[1] : NULL) && play(peer);
	if (!played) fprintf(stderr, "The match broke off. %s\n", tandem_message(peer));
	tandem_close(peer);
	return played ? 0 : 1;
}

#define TANDEM_IMPLEMENTATION
#include "tandem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
	int32_t rope; /* the whole state: seat 0 pulls it to the left, and seat 1 to the right */
	bool over;
} tug;

static tandem_bytes save(void *user) {
	tug *game = user;
	return (tandem_bytes){(const uint8_t *)&game->rope, sizeof game->rope};
}

static void load(void *user, tandem_bytes state) {
	tug *game = user;
	if (state.size == sizeof game->rope) memcpy(&game->rope, state.data, state.size);
}

static void step(void *user, const tandem_step *frame) {
	tug *game = user;
	for (int seat = 0; seat < frame->seats; seat++)
		if (frame->inputs[seat].size > 0) game->rope += frame->inputs[seat].data[0] * (2 * seat - 1);
}

static void finished(void *user, int frame) {
	tug *game = user;
	printf("After %d frames the rope is at %d.\n", frame, (int)game->rope);
	game->over = true;
}

/* Joins by the code, or hosts if there is none. */
static bool enter(tandem_peer *peer, const char *code) {
	char text[256], params[320];
	if (code) {
		if (!tandem_quote(code, text, sizeof text)) return false;
		snprintf(params, sizeof params, "{\"game\": \"tug/1\", \"code\": %s}", text);
		return tandem_call(peer, "join", params) != NULL;
	}
	tandem_json room = tandem_call(peer, "host", "{\"game\": \"tug/1\", \"players\": 2}");
	if (room) printf("Code: %s\n", tandem_text(tandem_get(room, "code"), text, sizeof text));
	fflush(stdout);
	return room != NULL;
}

static bool play(tandem_peer *peer) {
	tug game = {0};
	const tandem_game callbacks = {.user = &game, .save = save, .load = load, .step = step, .finished = finished};
	while (!game.over) {
		tandem_wait(peer);
		uint8_t pull = (uint8_t)(rand() % 4); /* a real game reads its pad here */
		const tandem_tick *tick = tandem_frame(peer, &callbacks, &(tandem_bytes){&pull, 1}, 1);
		if (!tick || tick->status == TANDEM_ENDED) return false;
		for (int i = 0; i < tick->event_count; i++)
			if (strcmp(tick->events[i].type, "started") == 0) tandem_call(peer, "finish", "{\"frame\": 180}");
	}
	return true;
}

int main(int argc, char **argv) {
	tandem_peer *peer = tandem_start("peer", NULL);
	if (!peer) return 1;
	bool played = enter(peer, argc > 1 ? argv[1] : NULL) && play(peer);
	if (!played) fprintf(stderr, "The match broke off. %s\n", tandem_message(peer));
	tandem_close(peer);
	return played ? 0 : 1;
}

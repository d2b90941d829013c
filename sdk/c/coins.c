/* The game of docs/sdk.md: cc -o coins coins.c && ./coins host|CODE [side-car flags] */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 5 };

typedef struct {
	struct {
		uint8_t coin, at[2], score[2]; /* only bytes, so there is no padding or byte order */
	} state;
	int replayed;
	bool over;
} coins;

static void on_setup(void *user, uint64_t seed, tandem_bytes settings) {
	coins *game = user;
	(void)settings;
	printf("seed %016llx\n", (unsigned long long)seed);
	game->state.coin = (uint8_t)seed;
}

static tandem_bytes on_save(void *user) {
	coins *game = user;
	return (tandem_bytes){(const uint8_t *)&game->state, sizeof game->state};
}

static void on_load(void *user, tandem_bytes state) {
	coins *game = user;
	if (state.size == sizeof game->state) memcpy(&game->state, state.data, state.size);
}

static void on_step(void *user, const tandem_step *s) {
	coins *game = user;
	game->replayed += s->replay;
	for (int seat = 0; seat < 2; seat++) {
		if (s->inputs[seat].size == 0) continue;
		game->state.at[seat] = (uint8_t)((game->state.at[seat] + s->inputs[seat].data[0]) % CELLS);
		if (game->state.at[seat] == game->state.coin % CELLS) {
			game->state.score[seat]++;
			game->state.coin = (uint8_t)(game->state.coin * 13 + 7);
		}
	}
}

static void on_finished(void *user, int frame) {
	coins *game = user;
	unsigned long sum = tandem_crc32(on_save(game));
	printf("finished %d %08lx %d %d\n", frame, sum, game->state.score[0], game->state.score[1]);
	memset(&game->state, 0, sizeof game->state);
	game->over = true;
}

static bool enter(tandem_peer *peer, const char *code) {
	char text[256];
	if (strcmp(code, "host") != 0) {
		char params[320];
		tandem_quote(code, text, sizeof text);
		snprintf(params, sizeof params, "{\"game\": \"coins/1\", \"code\": %s}", text);
		return tandem_call(peer, "join", params);
	}
	tandem_json room =
		tandem_call(peer, "host", "{\"game\": \"coins/1\", \"players\": 2, \"min_players\": 1, \"input_delay\": 1}");
	if (room) printf("code %s\n", tandem_text(tandem_get(room, "code"), text, sizeof text));
	fflush(stdout);
	return room;
}

static bool play(tandem_peer *peer, bool must_finish) {
	coins game = {0};
	const tandem_game callbacks = {
		.user = &game, .save = on_save, .load = on_load, .step = on_step, .finished = on_finished, .setup = on_setup};
	char text[64];
	while (!game.over) {
		tandem_wait(peer);
		uint8_t pad = (uint8_t)(rand() % 3);
		const tandem_tick *tick = tandem_frame(peer, &callbacks, &(tandem_bytes){&pad, 1}, 1);
		if (!tick) return false;
		for (int i = 0; i < tick->event_count; i++) printf("event %s\n", tick->events[i].type);
		if (tick->status == TANDEM_ENDED) return false;
		if (must_finish && tick->status == TANDEM_PLAYING) {
			snprintf(text, sizeof text, "{\"frame\": %d}", (int)tick->frame + 180);
			if (!tandem_call(peer, "finish", text)) return false;
			must_finish = false;
		}
	}
	printf("replayed %d\n", game.replayed);
	return true;
}

int main(int argc, char **argv) {
	if (argc < 2) {
		fputs("usage: coins host|CODE [side-car flags]\n", stderr);
		return 1;
	}
	tandem_peer *peer = tandem_start("peer", (const char *const *)argv + 2);
	if (!peer) return 1;
	bool played = enter(peer, argv[1]) && play(peer, strcmp(argv[1], "host") != 0);
	if (*tandem_reason(peer)) fprintf(stderr, "error %s: %s\n", tandem_reason(peer), tandem_message(peer));
	tandem_close(peer);
	return played ? 0 : 1;
}

/* The tug of war on GGPO's interface, with no line that is Tandem's. Its argument is the local player's number, 1 or 2. */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ggponet.h"

enum { LAST_PULL = 180, LAST_FRAME = LAST_PULL + 60 };

static GGPOSession *session;
static struct {
	int frame, rope;
} state;

static bool save(unsigned char **buffer, int *size, int *checksum, int frame) {
	(void)frame;
	*buffer = malloc(sizeof state);
	if (*buffer) memcpy(*buffer, &state, sizeof state);
	*size = sizeof state;
	*checksum = state.rope;
	return *buffer != NULL;
}

static bool load(unsigned char *buffer, int size) {
	memcpy(&state, buffer, (size_t)size);
	return true;
}

static bool step(int flags) {
	unsigned char pulls[2];
	(void)flags;
	if (!GGPO_SUCCEEDED(ggpo_synchronize_input(session, pulls, sizeof pulls, NULL))) return false;
	if (state.frame++ < LAST_PULL) state.rope += pulls[1] - pulls[0];
	ggpo_advance_frame(session);
	return true;
}

static bool on_event(GGPOEvent *event) {
	if (event->code == GGPO_EVENTCODE_DISCONNECTED_FROM_PEER && state.frame < LAST_PULL) exit(1);
	return true;
}

int main(int argc, char **argv) {
	int ours = argc > 1 && strcmp(argv[1], "2") == 0 ? 2 : 1;
	GGPOSessionCallbacks callbacks = {
		.save_game_state = save, .load_game_state = load, .free_buffer = free, .advance_frame = step, .on_event = on_event};
	GGPOPlayerHandle handles[3];
	if (!GGPO_SUCCEEDED(ggpo_start_session(&session, &callbacks, "tug", 2, 1, (unsigned short)(7000 + ours)))) return 1;
	for (int number = 1; number <= 2; number++) {
		GGPOPlayer player = {sizeof player, GGPO_PLAYERTYPE_REMOTE, number, {.remote = {"127.0.0.1", (unsigned short)(7000 + number)}}};
		if (number == ours) player.type = GGPO_PLAYERTYPE_LOCAL;
		if (!GGPO_SUCCEEDED(ggpo_add_player(session, &player, &handles[number]))) return 1;
	}
	/* Playing on for a second after the last pull lets both sides confirm it. */
	while (state.frame < LAST_FRAME) {
		unsigned char pull = (unsigned char)(rand() % (2 + ours));
		ggpo_idle(session, 0);
		if (GGPO_SUCCEEDED(ggpo_add_local_input(session, handles[ours], &pull, 1))) step(0);
		nanosleep(&(struct timespec){.tv_nsec = 1000000000 / 60}, NULL);
	}
	printf("After %d frames the rope is at %d.\n", LAST_PULL, state.rope);
	ggpo_close_session(session);
	return 0;
}

/* Gives GGPO's functions bad arguments, and opens a room by Tandem's own call at the node that is its argument. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ggponet.h"

#define WANT(code, call) \
	if ((call) != GGPO_ERRORCODE_##code) return fprintf(stderr, "line %d: not %s\n", __LINE__, #code), 1

static bool save(unsigned char **buffer, int *len, int *checksum, int frame) { abort(); }
static bool load(unsigned char *buffer, int len) { abort(); }
static bool replay(int flags) { abort(); }
static bool on_event(GGPOEvent *event) { return true; }

int main(int argc, char **argv) {
	GGPOSessionCallbacks cb = {NULL, save, load, NULL, free, replay, on_event}, none = {0};
	GGPOPlayer player = {sizeof player, GGPO_PLAYERTYPE_LOCAL, 3};
	GGPOPlayerHandle handle;
	GGPONetworkStats stats;
	GGPOSession *s;
	int inputs[2] = {0};

	WANT(INVALID_REQUEST, ggpo_start_session(NULL, &cb, "g", 2, 4, 0));
	WANT(INVALID_REQUEST, ggpo_start_session(&s, &none, "g", 2, 4, 0));
	WANT(INVALID_REQUEST, ggpo_start_session(&s, &cb, "g", 2, 65, 0));
	WANT(INVALID_REQUEST, ggpo_start_synctest(&s, &cb, "g", 2, 4, 33));
	WANT(PLAYER_OUT_OF_RANGE, ggpo_start_session(&s, &cb, "g", 5, 4, 0));
	WANT(INVALID_SESSION, ggpo_idle(s, 0));
	WANT(INVALID_SESSION, ggpo_close_session(s));

	WANT(SUCCESS, ggpo_start_session(&s, &cb, "a \"game\"", 2, 4, 0));
	WANT(PLAYER_OUT_OF_RANGE, ggpo_add_player(s, &player, &handle));
	player.player_num = 2;
	WANT(SUCCESS, ggpo_add_player(s, &player, &handle));
	WANT(INVALID_REQUEST, ggpo_add_player(s, &player, &handle));
	player.player_num = 1;
	player.type = GGPO_PLAYERTYPE_REMOTE;
	memset(&player.u, 'x', sizeof player.u);
	WANT(SUCCESS, ggpo_add_player(s, &player, &handle));
	player.type = GGPO_PLAYERTYPE_SPECTATOR;
	for (int i = 0; i < GGPO_MAX_SPECTATORS; i++) WANT(SUCCESS, ggpo_add_player(s, &player, &handle));
	WANT(TOO_MANY_SPECTATORS, ggpo_add_player(s, &player, &handle));
	WANT(INVALID_REQUEST, ggpo_tandem_meet(s, argv[1], NULL));
	WANT(SUCCESS, ggpo_tandem_meet(s, argv[1], "host"));

	WANT(INVALID_REQUEST, ggpo_set_frame_delay(s, 2, 21));
	WANT(INVALID_PLAYER_HANDLE, ggpo_set_frame_delay(s, GGPO_INVALID_HANDLE, 1));
	WANT(INVALID_PLAYER_HANDLE, ggpo_get_network_stats(s, 3, &stats));
	WANT(INVALID_PLAYER_HANDLE, ggpo_add_local_input(s, 1, inputs, 4));
	WANT(INVALID_REQUEST, ggpo_add_local_input(s, 2, inputs, 8));
	WANT(NOT_SYNCHRONIZED, ggpo_add_local_input(s, 2, inputs, 4));
	WANT(INVALID_REQUEST, ggpo_synchronize_input(s, inputs, 7, NULL));
	WANT(NOT_SYNCHRONIZED, ggpo_synchronize_input(s, inputs, 8, NULL));
	WANT(NOT_SYNCHRONIZED, ggpo_advance_frame(s));
	WANT(INVALID_REQUEST, ggpo_tandem_meet(s, NULL, "host"));

	while (!*ggpo_tandem_invitation(s)) WANT(SUCCESS, ggpo_idle(s, 1));
	printf("invitation %s\n", ggpo_tandem_invitation(s));
	return ggpo_close_session(s);
}

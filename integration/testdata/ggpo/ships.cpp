// A game that knows only GGPO's interface, and uses it as GGPO's sample does. ggpo_test.go runs it:
//
//	ships PORT PLAYER... [SPECTATOR...] [NAME=NUMBER...]
//
// A player is "local" or IP:PORT, and a spectator +IP:PORT. In their place may stand watch@IP:PORT, or synctest. The numbers
// are in `options`. It prints each event, and at the end what it has seen.
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "ggponet.h"

static_assert(sizeof(GGPOPlayer) == 48 && offsetof(GGPOPlayer, u.remote.port) == 44, "GGPO's layout");
static_assert(sizeof(GGPOEvent) == 16 && sizeof(GGPONetworkStats) == 24, "GGPO's layout");

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

static std::map<std::string, int> options = {
	{"players", 2}, {"frames", 240}, {"frame_ms", 16}, {"delay", 2}, {"timeout_ms", 20000},
	{"crash_at", -1}, {"freeze_at", -1}, {"pause_at", -1}, {"drop_2_at", -1}, {"close_on_disconnect", 0}, {"unsaved", 0},
};

static struct {
	int frame, disconnected;
	int misplaced; // inputs that were not what that player gave for that frame
	unsigned hash;
} state;

static GGPOSession *session;
static int players, replayed, stepped, unsaved, buffers;
static std::vector<GGPOPlayerHandle> locals, remotes;

// What a player presses for a frame. The game adds it `delay` frames earlier.
static int pad(int player, int frame) { return frame < options["delay"] ? 0 : player * 1000 + frame / 3 * 7 % 11; }

static void step(const int *inputs, int disconnected) {
	for (int i = 0; i < players; i++) {
		state.misplaced += inputs[i] != (disconnected >> i & 1 ? 0 : pad(i + 1, state.frame));
		state.hash = state.hash * 31 + unsigned(inputs[i] + disconnected);
	}
	if (options["unsaved"] && state.frame == 10) state.hash += unsigned(unsaved++);
	state.disconnected = disconnected;
	state.frame++;
	ggpo_advance_frame(session);
}

static bool __cdecl begin_game(const char *) { return true; }

static bool __cdecl save(unsigned char **buffer, int *len, int *checksum, int frame) {
	if (frame != state.frame) abort();
	*len = sizeof state;
	*buffer = static_cast<unsigned char *>(memcpy(malloc(sizeof state), &state, sizeof state));
	*checksum = int(state.hash);
	buffers++;
	return true;
}

static bool __cdecl load(unsigned char *buffer, int len) { return memcpy(&state, buffer, size_t(len)); }

static bool __cdecl log_state(char *name, unsigned char *, int) {
	ggpo_log(session, "described %s\n", name);
	return true;
}

static void __cdecl free_buffer(void *buffer) {
	buffers--;
	free(buffer);
}

static bool __cdecl replay(int) {
	int inputs[GGPO_MAX_PLAYERS], disconnected;
	if (!GGPO_SUCCEEDED(ggpo_synchronize_input(session, inputs, sizeof inputs, &disconnected))) abort();
	replayed++;
	step(inputs, disconnected);
	return true;
}

static bool __cdecl on_event(GGPOEvent *event) {
	static const char *const names[] = {"connected", "synchronizing", "synchronized", "running", "disconnected", "timesync", "interrupted", "resumed"};
	bool of_player = event->code != GGPO_EVENTCODE_RUNNING && event->code != GGPO_EVENTCODE_TIMESYNC;
	printf("%s %d\n", names[event->code - 1000], of_player ? event->u.connected.player : 0);
	if (event->code == GGPO_EVENTCODE_TIMESYNC) std::this_thread::sleep_for(milliseconds(options["frame_ms"] * event->u.timesync.frames_ahead));
	if (event->code == GGPO_EVENTCODE_DISCONNECTED_FROM_PEER && options["close_on_disconnect"]) {
		ggpo_close_session(session);
		session = nullptr;
	}
	return true;
}

static void add_player(const std::string &word, int number) {
	GGPOPlayer player = {};
	GGPOPlayerHandle handle;
	player.size = sizeof player;
	player.player_num = number;
	player.type = word == "local" ? GGPO_PLAYERTYPE_LOCAL : word[0] == '+' ? GGPO_PLAYERTYPE_SPECTATOR : GGPO_PLAYERTYPE_REMOTE;
	sscanf(word.c_str() + (word[0] == '+'), "%31[^:]:%hu", player.u.remote.ip_address, &player.u.remote.port);
	if (!GGPO_SUCCEEDED(ggpo_add_player(session, &player, &handle))) abort();
	if (player.type == GGPO_PLAYERTYPE_REMOTE) remotes.push_back(handle);
	if (player.type != GGPO_PLAYERTYPE_LOCAL) return;
	locals.push_back(handle);
	ggpo_set_frame_delay(session, handle, options["delay"]);
}

static void start(unsigned short port, std::vector<std::string> words) {
	GGPOSessionCallbacks callbacks = {begin_game, save, load, log_state, free_buffer, replay, on_event};
	char game[] = "ships", ip[32];
	unsigned short host_port;
	if (sscanf(words[0].c_str(), "watch@%31[^:]:%hu", ip, &host_port) == 2) {
		ggpo_start_spectating(&session, &callbacks, game, players, sizeof(int), port, ip, host_port);
		return;
	}
	if (words[0] == "synctest") {
		ggpo_start_synctest(&session, &callbacks, game, players, sizeof(int), 4);
		words.assign(size_t(players), "local");
	} else {
		ggpo_start_session(&session, &callbacks, game, players, sizeof(int), port);
	}
	ggpo_set_disconnect_timeout(session, options["timeout_ms"]);
	ggpo_set_disconnect_notify_start(session, 700);
	for (size_t i = 0; i < words.size(); i++) add_player(words[i], int(i + 1));
}

static void run_frame() {
	int inputs[GGPO_MAX_PLAYERS], disconnected;
	for (GGPOPlayerHandle handle : locals) {
		int input = pad(handle, state.frame + options["delay"]);
		if (!GGPO_SUCCEEDED(ggpo_add_local_input(session, handle, &input, sizeof input))) return;
	}
	if (!GGPO_SUCCEEDED(ggpo_synchronize_input(session, inputs, sizeof inputs, &disconnected))) return;
	stepped++;
	step(inputs, disconnected);
	if (state.frame == options["crash_at"]) _Exit(0);
	if (state.frame == options["freeze_at"]) std::this_thread::sleep_for(milliseconds(1500));
	for (auto end = Clock::now() + milliseconds(4000); state.frame == options["pause_at"] && Clock::now() < end;) ggpo_idle(session, 1);
	if (state.frame == options["drop_2_at"] && ggpo_disconnect_player(session, 2) != GGPO_OK) abort();
}

// Says whether the last frame has been stepped on no guess.
static bool settled(int *ping) {
	bool guessed = false;
	for (GGPOPlayerHandle handle : remotes) {
		GGPONetworkStats stats;
		ggpo_get_network_stats(session, handle, &stats);
		guessed = guessed || stats.network.recv_queue_len > 0;
		if (stats.network.ping > 0) *ping = stats.network.ping;
	}
	return state.frame >= options["frames"] && !guessed;
}

int main(int argc, char **argv) {
	std::vector<std::string> words;
	setvbuf(stdout, nullptr, _IONBF, 0);
	for (int i = 2; i < argc; i++) {
		const char *equals = strchr(argv[i], '=');
		if (equals) options.at(std::string(argv[i], size_t(equals - argv[i]))) = atoi(equals + 1);
		else words.push_back(argv[i]);
	}
	players = options["players"];
	start(static_cast<unsigned short>(atoi(argv[1])), words);

	// It stays for a second after its last frame, in which the others get theirs.
	int ping = 0;
	GGPOErrorCode result = GGPO_OK;
	for (auto next = Clock::now(), end = Clock::time_point::max(); result == GGPO_OK && Clock::now() < end;) {
		result = ggpo_idle(session, 1);
		if (Clock::now() < next) continue;
		next = Clock::now() + milliseconds(options["frame_ms"]);
		if (state.frame < options["frames"]) run_frame();
		if (settled(&ping) && end == Clock::time_point::max()) end = Clock::now() + milliseconds(1000);
	}
	ggpo_close_session(session);
	printf("state frame %d misplaced %d disconnected %d hash %08x\n", state.frame, state.misplaced, state.disconnected, state.hash);
	printf("stepped %d\nreplayed %d\nping %d\nbuffers %d\n", stepped, replayed, ping, buffers);
	return result == GGPO_ERRORCODE_GENERAL_FAILURE;
}

/* GGPO's interface, served by Tandem. The names, values and layouts are GGPO's. docs/ggpo.md says what differs.
 *
 * One thread at a time may use a session. Callbacks come only inside its functions, and may call any of them.
 */
#ifndef TANDEM_GGPONET_H
#define TANDEM_GGPONET_H

#include <stdarg.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#if !defined(GGPO_SDK_EXPORT)
#define GGPO_API
#elif defined(_WIN32)
#define GGPO_API __declspec(dllexport)
#else
#define GGPO_API __attribute__((visibility("default")))
#endif

/* Games write this on their callbacks, and only compilers for Windows know it. */
#if !defined(_WIN32) && !defined(__cdecl)
#define __cdecl
#endif

#define GGPO_MAX_PLAYERS 4
#define GGPO_MAX_PREDICTION_FRAMES 8
#define GGPO_MAX_SPECTATORS 32
#define GGPO_SPECTATOR_INPUT_INTERVAL 4 /* not used here */
#define GGPO_INVALID_HANDLE (-1)

typedef struct GGPOSession GGPOSession;

/* A player's handle is its number. Spectators' count from 1000, and in a spectator's own events 0 is the match. */
typedef int GGPOPlayerHandle;

typedef enum { GGPO_PLAYERTYPE_LOCAL, GGPO_PLAYERTYPE_REMOTE, GGPO_PLAYERTYPE_SPECTATOR } GGPOPlayerType;

typedef struct GGPOPlayer {
	int size; /* of this struct */
	GGPOPlayerType type;
	int player_num; /* from 1 */
	union {
		struct {
			char unused; /* C has no empty struct */
		} local;
		struct {
			char ip_address[32];
			unsigned short port;
		} remote;
	} u;
} GGPOPlayer;

typedef struct GGPOLocalEndpoint {
	int player_num;
} GGPOLocalEndpoint;

/* A game may define GGPO_ERRORLIST_ENTRY and expand this, to get the errors' names. */
#define GGPO_ERRORLIST \
	GGPO_ERRORLIST_ENTRY(GGPO_OK, 0) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_SUCCESS, 0) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_GENERAL_FAILURE, -1) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_INVALID_SESSION, 1) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_INVALID_PLAYER_HANDLE, 2) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_PLAYER_OUT_OF_RANGE, 3) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_PREDICTION_THRESHOLD, 4) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_UNSUPPORTED, 5) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_NOT_SYNCHRONIZED, 6) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_IN_ROLLBACK, 7) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_INPUT_DROPPED, 8) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_PLAYER_DISCONNECTED, 9) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_TOO_MANY_SPECTATORS, 10) \
	GGPO_ERRORLIST_ENTRY(GGPO_ERRORCODE_INVALID_REQUEST, 11)

#define GGPO_ERRORLIST_ENTRY(name, value) name = value,
typedef enum { GGPO_ERRORLIST } GGPOErrorCode;
#undef GGPO_ERRORLIST_ENTRY

#define GGPO_SUCCEEDED(result) ((result) == GGPO_ERRORCODE_SUCCESS)

typedef enum {
	GGPO_EVENTCODE_CONNECTED_TO_PEER = 1000,
	GGPO_EVENTCODE_SYNCHRONIZING_WITH_PEER = 1001,
	GGPO_EVENTCODE_SYNCHRONIZED_WITH_PEER = 1002,
	GGPO_EVENTCODE_RUNNING = 1003,
	GGPO_EVENTCODE_DISCONNECTED_FROM_PEER = 1004,
	GGPO_EVENTCODE_TIMESYNC = 1005, /* this game is ahead, and should wait for so many frames */
	GGPO_EVENTCODE_CONNECTION_INTERRUPTED = 1006,
	GGPO_EVENTCODE_CONNECTION_RESUMED = 1007
} GGPOEventCode;

typedef struct {
	GGPOEventCode code;
	union {
		struct {
			GGPOPlayerHandle player;
		} connected, synchronized, disconnected, connection_resumed;
		struct {
			GGPOPlayerHandle player;
			int count, total;
		} synchronizing;
		struct {
			int frames_ahead;
		} timesync;
		struct {
			GGPOPlayerHandle player;
			int disconnect_timeout; /* the milliseconds that are left */
		} connection_interrupted;
	} u;
} GGPOEvent;

/* begin_game and log_game_state may be null. */
typedef struct {
	bool(__cdecl *begin_game)(const char *game);
	/* Gives a buffer with the whole state, which comes back to free_buffer. Only a sync test reads the checksum. */
	bool(__cdecl *save_game_state)(unsigned char **buffer, int *len, int *checksum, int frame);
	bool(__cdecl *load_game_state)(unsigned char *buffer, int len);
	/* Describes a state that has failed a sync test. */
	bool(__cdecl *log_game_state)(char *filename, unsigned char *buffer, int len);
	void(__cdecl *free_buffer)(void *buffer);
	/* Calls ggpo_synchronize_input, simulates one frame, and calls ggpo_advance_frame. */
	bool(__cdecl *advance_frame)(int flags);
	bool(__cdecl *on_event)(GGPOEvent *info);
} GGPOSessionCallbacks;

typedef struct GGPONetworkStats {
	struct {
		int send_queue_len; /* local inputs that have not been sent yet */
		int recv_queue_len; /* frames that have run on a guess of this player's input */
		int ping;           /* the round trip, in milliseconds */
		int kbps_sent;      /* kilobits a second */
	} network;
	struct {
		int local_frames_behind, remote_frames_behind;
	} timesync;
} GGPONetworkStats;

/* input_size is 1 to 64 bytes. The network is first used by ggpo_idle or a frame, once every player has been added. */
GGPO_API GGPOErrorCode __cdecl ggpo_start_session(GGPOSession **session, GGPOSessionCallbacks *cb, const char *game, int num_players,
	int input_size, unsigned short local_port);
/* Uses no network. After every so many frames, up to 32, it simulates them again and compares their checksums. */
GGPO_API GGPOErrorCode __cdecl ggpo_start_synctest(GGPOSession **session, GGPOSessionCallbacks *cb, const char *game, int num_players,
	int input_size, int frames);
/* The address is player 1's. */
GGPO_API GGPOErrorCode __cdecl ggpo_start_spectating(GGPOSession **session, GGPOSessionCallbacks *cb, const char *game, int num_players,
	int input_size, unsigned short local_port, const char *host_ip, unsigned short host_port);
GGPO_API GGPOErrorCode __cdecl ggpo_close_session(GGPOSession *session);

GGPO_API GGPOErrorCode __cdecl ggpo_add_player(GGPOSession *session, GGPOPlayer *player, GGPOPlayerHandle *handle);
/* Takes a remote player out of the match for everyone. Given a local one, it takes this machine out. */
GGPO_API GGPOErrorCode __cdecl ggpo_disconnect_player(GGPOSession *session, GGPOPlayerHandle player);
/* 0 to 20 frames. */
GGPO_API GGPOErrorCode __cdecl ggpo_set_frame_delay(GGPOSession *session, GGPOPlayerHandle player, int frame_delay);
/* The milliseconds of silence before a disconnect, and before the warning of one. 0 turns either off. */
GGPO_API GGPOErrorCode __cdecl ggpo_set_disconnect_timeout(GGPOSession *session, int timeout);
GGPO_API GGPOErrorCode __cdecl ggpo_set_disconnect_notify_start(GGPOSession *session, int timeout);

/* Keeps the session going between frames. With a timeout above 0 it sleeps for a millisecond. */
GGPO_API GGPOErrorCode __cdecl ggpo_idle(GGPOSession *session, int timeout);
/* If this or the next fails, simulate nothing, and try again in the next frame. */
GGPO_API GGPOErrorCode __cdecl ggpo_add_local_input(GGPOSession *session, GGPOPlayerHandle player, void *values, int size);
/* Gives every player's input, in the order of their numbers. Bit 0 of the flags says that player 1 has disconnected. */
GGPO_API GGPOErrorCode __cdecl ggpo_synchronize_input(GGPOSession *session, void *values, int size, int *disconnect_flags);
GGPO_API GGPOErrorCode __cdecl ggpo_advance_frame(GGPOSession *session);

GGPO_API GGPOErrorCode __cdecl ggpo_get_network_stats(GGPOSession *session, GGPOPlayerHandle player, GGPONetworkStats *stats);
/* These write to stderr if TANDEM_LOG_LEVEL is debug, and inside log_game_state. */
GGPO_API void __cdecl ggpo_log(GGPOSession *session, const char *fmt, ...);
GGPO_API void __cdecl ggpo_logv(GGPOSession *session, const char *fmt, va_list args);

/* The rest is Tandem's own. */

/* Takes the place of TANDEM_RENDEZVOUS, unless node is null, and of TANDEM_INVITATION: "host", or one to join by.
 * Call it before the first ggpo_idle or frame. */
GGPO_API GGPOErrorCode __cdecl ggpo_tandem_meet(GGPOSession *session, const char *node, const char *invitation);
/* Returns what the others join by, or "" until the room is open. */
GGPO_API const char *__cdecl ggpo_tandem_invitation(GGPOSession *session);
/* Returns why the session gives GGPO_ERRORCODE_GENERAL_FAILURE, or "". */
GGPO_API const char *__cdecl ggpo_tandem_failure(GGPOSession *session);

#ifdef __cplusplus
}
#endif

#endif

/* Prints the median microseconds of an advance that rolls back: advance RULES CALLS DEPTH. It needs libtandem with the tag simulated. */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

void tandem_go_pass_a_tick(void);

static double now_us(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

static int replayed;

/* As in the side-car's benchmark, the game does nothing, and every state has the opponent's checksum. */
static tandem_bytes save(void *user) { return (tandem_bytes){user, 0}; }
static void load(void *user, tandem_bytes state) { (void)user, (void)state; }
static void step(void *user, const tandem_step *s) { (void)user, replayed += s->replay; }
static uint64_t checksum(void *user, tandem_bytes state) { return (void)user, (void)state, 0x9f2c41d07be3a655; }

int main(int argc, char **argv) {
	if (argc != 4) return 2;
	const tandem_game game = {.save = save, .load = load, .step = step, .checksum = checksum};
	size_t calls = (size_t)atoi(argv[2]), timed = 0;
	double *times = malloc(calls * sizeof *times);
	tandem_peer *peer = tandem_start(NULL, NULL);
	bool playing = times && tandem_call(peer, "host", argv[1]);
	for (size_t i = 0; playing && i < calls; i++) {
		const uint8_t pad[4] = {(uint8_t)i};
		tandem_go_pass_a_tick();
		replayed = 0;
		double began = now_us();
		playing = tandem_frame(peer, &game, &(tandem_bytes){pad, sizeof pad}, 1);
		if (replayed >= atoi(argv[3])) times[timed++] = now_us() - began;
	}
	if (!playing || timed < calls / 2) {
		fprintf(stderr, "only %zu calls rolled back far enough. %s\n", timed, tandem_message(peer));
		return 1;
	}
	qsort(times, timed, sizeof *times, ascending);
	printf("%f\n", times[timed / 2]);
	return 0;
}

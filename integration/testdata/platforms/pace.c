/* Plays alone, and prints by how many microseconds each tandem_wait outlasts the next_us before it: pace [side-car flags] */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

#include <stdio.h>

static long long now_us(void) {
	LARGE_INTEGER count, rate;
	QueryPerformanceCounter(&count);
	QueryPerformanceFrequency(&rate);
	return count.QuadPart * 1000000 / rate.QuadPart;
}

int main(int argc, char **argv) {
	tandem_peer *peer = tandem_start("peer", (const char *const *)argv + 1);
	if (!tandem_call(peer, "host", "{\"game\": \"pace/1\", \"players\": 1, \"rollback\": false}")) return 1;
	printf("late");
	for (int i = 0; i < 120; i++) {
		tandem_json tick = tandem_advance(peer, NULL, NULL, 0);
		if (!tick) return 1;
		long long due = now_us() + tandem_int(tandem_get(tick, "next_us"));
		tandem_wait(peer);
		printf(" %lld", now_us() - due);
	}
	puts("");
	tandem_close(peer);
	return 0;
}

/* What entry.c and the Go files share. */
#include <stdlib.h>

#define TANDEM_BUILDING_LIBRARY
#include "tandem.h"

/* The bits of what a Go function returns. */
enum { SUCCEEDED = 1, HAS_LOG = 2 };

/* Each thread calls these before and after it is in Go. signal_linux.c says why. */
#if defined(__linux__) && !defined(__ANDROID__)
__attribute__((visibility("hidden"))) void tandem_enter_go(void);
__attribute__((visibility("hidden"))) void tandem_leave_go(void);
#else
#define tandem_enter_go()
#define tandem_leave_go()
#endif

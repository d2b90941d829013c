/* Lets .NET and Go share a process's signals. As it loads, Go changes three things that .NET relies on, for every thread:
 *
 * - SIGRTMIN, which stops a thread for the collector, moves to the alternate stack, and overflows the 12 KiB that .NET has there.
 *   It is moved back, and blocked while a thread is in Go, since it would overflow a goroutine's stack too.
 * - SIGFPE, which becomes DivideByZeroException, moves there as well. Go checks its own divisions, so any host gets it back.
 *   Mono needs that too: its collector aborts if it stops a thread on the alternate stack.
 * - SIGSEGV, which becomes NullReferenceException, is passed on by Go with every signal blocked. .NET's handler never returns,
 *   so they would stay blocked. The mask is put right on the way.
 *
 * A process in which SIGRTMIN has no handler for a thread's own stack is not .NET's, and needs only the second.
 */
#ifndef __ANDROID__

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "_cgo_export.h"

/* Go's handlers run on a calling thread's alternate stack, and then call the host's, so a small one is replaced. */
enum { SIGNAL_STACK = 1 << 20 };

static pthread_key_t stack_key;
static pthread_once_t first_call = PTHREAD_ONCE_INIT;
static pthread_mutex_t attaching = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool attached, must_unblock;

static bool in_dotnet, has_divide;
static sigset_t suspension;
static struct sigaction host_divide, dotnet_suspend, dotnet_fault, on_own_stack;
static int spare;

static void free_signal_stack(void *memory) {
	stack_t present, none = {.ss_flags = SS_DISABLE};
	if (sigaltstack(NULL, &present) == 0 && present.ss_sp == memory) sigaltstack(&none, NULL);
	munmap(memory, SIGNAL_STACK);
}

static void enlarge_signal_stack(void) {
	stack_t present;
	if (sigaltstack(NULL, &present) != 0 || present.ss_flags != 0 || present.ss_size >= SIGNAL_STACK) return;
	stack_t larger = {.ss_size = SIGNAL_STACK};
	larger.ss_sp = mmap(NULL, SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (larger.ss_sp == MAP_FAILED) return;
	pthread_setspecific(stack_key, larger.ss_sp);
	sigaltstack(&larger, NULL);
}

static void take_fault(int number, siginfo_t *info, void *context) {
	sigset_t mask = ((ucontext_t *)context)->uc_sigmask;
	sigaddset(&mask, number);
	sigaddset(&mask, SIGRTMIN);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	dotnet_fault.sa_sigaction(number, info, context);
}

/* A collection may come between Go's loading and the first call. Until then, SIGRTMIN is taken on the alternate stack and passed
 * on to a spare signal, which is blocked until this returns, and so interrupts the same instruction on the thread's own stack. */
static void relay_suspension(int number) {
	int saved_errno = errno;
	(void)number;
	sigaction(spare, &on_own_stack, NULL); /* Go has moved this handler too, or is about to */
	raise(spare);
	errno = saved_errno;
}

static void take_spare(int number, siginfo_t *info, void *context) {
	(void)number;
	dotnet_suspend.sa_sigaction(SIGRTMIN, info, context);
}

/* Emulators and debuggers keep the highest few for themselves. It returns 0 if none is free. */
static int find_spare(void) {
	struct sigaction present;
	for (int number = SIGRTMAX - 4; number > SIGRTMIN; number--)
		if (sigaction(number, NULL, &present) == 0 && present.sa_handler == SIG_DFL) return number;
	return 0;
}

static bool has_handler(int number, struct sigaction *action) {
	return sigaction(number, NULL, action) == 0 && action->sa_flags & SA_SIGINFO && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

__attribute__((constructor(101))) static void before_go_loads(void) {
	has_divide = has_handler(SIGFPE, &host_divide);
	in_dotnet = has_handler(SIGRTMIN, &dotnet_suspend) && !(dotnet_suspend.sa_flags & SA_ONSTACK) && has_handler(SIGSEGV, &dotnet_fault);
	if (!in_dotnet) return;
	sigemptyset(&suspension);
	sigaddset(&suspension, SIGRTMIN);

	struct sigaction fault = dotnet_fault;
	fault.sa_sigaction = take_fault;
	sigaction(SIGSEGV, &fault, NULL);

	spare = find_spare();
	if (spare == 0) return;
	on_own_stack = dotnet_suspend;
	on_own_stack.sa_sigaction = take_spare;
	sigaddset(&on_own_stack.sa_mask, SIGRTMIN);
	struct sigaction relay = {.sa_handler = relay_suspension, .sa_flags = SA_ONSTACK | SA_RESTART};
	sigfillset(&relay.sa_mask);
	sigaction(SIGRTMIN, &relay, NULL);
}

static void after_go_loads(void) {
	pthread_key_create(&stack_key, free_signal_stack);
	if (has_divide) sigaction(SIGFPE, &host_divide, NULL);
	if (in_dotnet) sigaction(SIGRTMIN, &dotnet_suspend, NULL);
}

/* A thread's first call does nothing, since Go unblocks SIGRTMIN in it. These calls take turns: with every signal blocked, one would
 * wait in Go for the one before it, which Mono's collector may have stopped, and the collector would wait for it in turn. */
static void attach(void) {
	pthread_once(&first_call, after_go_loads);
	enlarge_signal_stack();
	pthread_mutex_lock(&attaching);
	tandem_go_attach();
	pthread_mutex_unlock(&attaching);
	attached = true;
}

void tandem_enter_go(void) {
	sigset_t before;
	if (!attached) attach();
	must_unblock = in_dotnet && pthread_sigmask(SIG_BLOCK, &suspension, &before) == 0 && !sigismember(&before, SIGRTMIN);
}

void tandem_leave_go(void) {
	if (must_unblock) pthread_sigmask(SIG_UNBLOCK, &suspension, NULL);
}

#endif

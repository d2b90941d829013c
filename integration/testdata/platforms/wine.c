/* Gives Wine 8 two things that Windows has and Go needs, so that the programs under test are built as for a release.
 * It is installed as bcryptprimitives.dll, which every Go program loads as it starts. */
#include <winsock2.h>

#include <ntsecapi.h>
#include <stdint.h>
#include <string.h>

/* The first: Go's source of randomness. */
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, (ULONG)size); }

/* The second: SIO_UDP_NETRESET, without which Go opens no UDP socket. It turns off reports that Wine never makes. */
static int WINAPI tolerant_ioctl(SOCKET s, DWORD code, void *in, DWORD in_size, void *out, DWORD out_size, DWORD *returned,
	WSAOVERLAPPED *overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE completion) {
	if (code == _WSAIOW(IOC_VENDOR, 15)) return 0;
	return WSAIoctl(s, code, in, in_size, out, out_size, returned, overlapped, completion);
}

/* A table of exports holds offsets of 32 bits, so the way to our function is a jump that lies a little above the library. */
static BYTE *jump_above(BYTE *library, void *target) {
	BYTE code[12] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* mov rax, target; jmp rax */
	memcpy(code + 2, &target, sizeof target);
	for (size_t offset = 0; offset < INT32_MAX; offset += 1 << 16) {
		BYTE *page = VirtualAlloc(library + offset, sizeof code, MEM_RESERVE | MEM_COMMIT, PAGE_EXECUTE_READWRITE);
		if (page) return memcpy(page, code, sizeof code);
	}
	return NULL;
}

/* Go looks WSAIoctl up later, and finds ours. This file's own import of it is bound already. */
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved) {
	if (reason != DLL_PROCESS_ATTACH) return TRUE;
	BYTE *library = (BYTE *)GetModuleHandleA("ws2_32.dll");
	BYTE *original = (BYTE *)GetProcAddress((HMODULE)library, "WSAIoctl");
	BYTE *jump = jump_above(library, tolerant_ioctl);
	IMAGE_NT_HEADERS *headers = (void *)(library + ((IMAGE_DOS_HEADER *)library)->e_lfanew);
	IMAGE_EXPORT_DIRECTORY *exports = (void *)(library + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress);
	DWORD *offsets = (void *)(library + exports->AddressOfFunctions);
	for (DWORD i = 0, old; jump && i < exports->NumberOfFunctions; i++) {
		if (library + offsets[i] != original || !VirtualProtect(&offsets[i], sizeof *offsets, PAGE_READWRITE, &old)) continue;
		offsets[i] = (DWORD)(jump - library);
		return VirtualProtect(&offsets[i], sizeof *offsets, old, &old);
	}
	return FALSE;
}

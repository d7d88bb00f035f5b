/*
 * Each row of hooks.def has HOOK_WAYS stubs, which differ only in where they forward to. A stub
 * notes its own number for the thread and jumps to the row's handler, so the arguments and the
 * return address arrive untouched.
 *
 * For a driver row, way 0 is the export, and each other way is bound to one pointer that a resolver
 * gave. Sharing one would loop if another preload resolved the name through us.
 * For a linked row, way 0 is the library's version 12 and way 1 its version 13.
 */
#pragma once

#define HOOK_WAYS 4
#define HOOK_STUB_BYTES 32

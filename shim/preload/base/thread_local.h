#pragma once

/* Initial-exec, so that reaching the variable is a plain load and never allocates. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

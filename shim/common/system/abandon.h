/* For memory that a forked child must not free, since another thread may have been changing it. */
#pragma once

/* Keeps it reachable, so that a program built with LeakSanitizer does not report it as a leak. */
void abandon(const void *memory);
